package esrijson

import (
	"encoding/json"
	"strconv"
	"time"

	"portolan/internal/format/infer"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/curve"
)

// This file reads the pieces of a service's reply.

// TypeOf returns Iceberg's type for one of Esri's, or "" if it is not that of a plain value.
func TypeOf(esri string) string { return types[esri] }

// Date returns a number in a field of the type esriFieldTypeDate as a time.
func Date(number []byte) (infer.Kind, []byte) {
	const farthest = 1e15 // The years 1 to 9999 lie within so many milliseconds of 1970.
	millis, err := strconv.ParseFloat(string(number), 64)
	if err != nil || max(millis, -millis) > farthest {
		return infer.String, number
	}
	return infer.String, time.UnixMilli(int64(millis)).UTC().AppendFormat(nil, time.RFC3339Nano)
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
