package crs

import "strings"

// NorthFirst reports whether the system's authority puts the latitude or the northing first, as
// OGC's services then do.
func (c CRS) NorthFirst() bool {
	axes := c.resolve().flat.System.Axis
	if len(axes) < 2 || strings.HasPrefix(c.Code, "OGC:") {
		return false
	}
	first, second := axes[0], axes[1]
	if first.Direction == second.Direction { // Both axes of a polar system run along meridians.
		return strings.EqualFold(first.Name, "northing")
	}
	return first.Direction == "north" && second.Direction == "east"
}
