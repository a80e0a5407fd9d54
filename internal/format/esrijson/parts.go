package esrijson

import (
	"encoding/json"

	"portolan/internal/format/infer"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/curve"
)

// This file reads the pieces of a service's reply.

// TypeOf returns Iceberg's type for one of Esri's, or "" if it is not that of a plain value.
func TypeOf(esri string) string { return types[esri] }

// Date returns a number in a field of the type esriFieldTypeDate as a time.
func Date(number []byte) (infer.Kind, []byte) {
	return (&column{field: field{Type: "esriFieldTypeDate"}}).spell(number)
}

// System returns the CRS of a spatial reference, which may be absent.
func System(reference json.RawMessage) (crs.CRS, error) {
	var s featureSet
	err := s.readSystem(reference)
	return s.system, err
}

// Shapes returns what turns the geometries of a feature set into WKB.
func Shapes(system crs.CRS, hasZ, hasM bool) func(json.RawMessage) ([]byte, error) {
	c := &converter{Tolerance: curve.ToleranceIn(system), set: dimensions{hasZ, hasM}}
	return c.convert
}
