// Package service is what the clients of feature services and databases have in common.
package service

import (
	"context"
	"errors"
	"fmt"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/format/spool"
	"portolan/internal/geo"
)

// Service has layers of features. Its errors need not hide secrets, since the caller does that.
type Service interface {
	// Layers lists what can be read. It is only the layer that the address names, if that names one.
	Layers(ctx context.Context) ([]Layer, error)

	// Read gives every feature of a layer to a sink, exactly once, or fails. It returns [ErrUnchanged] if the
	// layer still has the request's revision, and an [ErrUnsteady] if another reading might be whole.
	Read(ctx context.Context, r Request, into *Sink) (About, error)
}

// Layer is one that a service lists.
type Layer struct {
	ID   string // It is what a request takes.
	Name string
}

// Request says what to read.
type Request struct {
	Layer    string
	Where    string
	Revision string // It is that of the last reading, or empty.
	Scratch  string // It is a folder for temporary files.
	Notef    func(format string, args ...any)
}

// About is what a service says of a layer. Any of it may be empty.
type About struct {
	Title, License string
	Key            []string    // These columns identify a feature.
	Revision       string      // It changes whenever the features do.
	Box            *geo.Extent // It is where the features are, in degrees.
}

// ErrUnchanged says that a source is as it was.
var ErrUnchanged = errors.New("the source has not changed")

// ErrUnsteady marks a reading that may lack features or have some twice.
var ErrUnsteady = fmt.Errorf("%w: the reading is not whole", backend.ErrConflict)

// Unsteadyf returns an [ErrUnsteady] with its reason.
func Unsteadyf(format string, args ...any) error { return fault.Errorf(ErrUnsteady, format, args...) }

// Invalidf returns the error for a request that cannot be met.
func Invalidf(format string, args ...any) error {
	return fault.Errorf(backend.ErrInvalid, format, args...)
}

// CheckCount refuses a layer with more features than can be checked.
func CheckCount(count int) error {
	if count <= limits.SourceFeatures {
		return nil
	}
	return Invalidf("it has more than the limit of %d features; publish it in parts with --where", limits.SourceFeatures)
}

// CheckPages refuses a layer with too many pages.
func CheckPages(count int) error {
	if count <= limits.SourcePages {
		return nil
	}
	return Invalidf("it has more than the limit of %d pages; publish it in parts with --where", limits.SourcePages)
}

// ErrMixedSystems is the error for a layer whose pages do not agree on their CRS.
var ErrMixedSystems = Unsteadyf("its pages are in different coordinate systems")

// Box returns the extent of a box in degrees, whose west is the greater if it crosses the antimeridian.
func Box(west, south, east, north float64) *geo.Extent {
	if west > east {
		east += 360
	}
	return &geo.Extent{MinX: west, MinY: south, MaxX: east, MaxY: north}
}

// Feature is one row.
type Feature struct {
	ID     string // It is empty unless the service has one that lasts.
	Values []spool.Value
	Shape  []byte // It is ISO WKB, or empty.
}
