package geopackage

// Settled is checkSettled.
func Settled(path string) error { return checkSettled(path) }
