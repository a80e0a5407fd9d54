package backend

import "portolan/internal/base/naming"

// ParseNumber is naming.ParseNumber.
func ParseNumber(text string) (string, error) { return naming.ParseNumber(text) }

// ValidateAssetName is naming.CheckAsset.
func ValidateAssetName(name string) error { return naming.CheckAsset(name) }
