// Package rows is what the readers of file formats have in common: each turns a file
// into a [Table] of Arrow batches, with its geometry as ISO WKB.
package rows

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/geo/crs"
)

// Opener opens a file in one format. Its errors, and its table's, say where in the
// file the fault is and what to do. The caller adds the file's name.
type Opener func(ctx context.Context, path string, opts Options) (Table, error)

// Table is an open file, or one layer of it.
type Table interface {
	// Describe returns what is known of the table. Its Enclosures are complete once Read has returned.
	Describe() Description

	// Read passes every row to emit, in order and in memory that does not grow with
	// the file. emit may keep a batch. Read is called once.
	Read(ctx context.Context, emit func(arrow.RecordBatch) error) error

	// Close releases the file, and removes any scratch files.
	Close() error
}

// Description is a table's columns and their meaning.
type Description struct {
	// Schema has only types that Iceberg has: times are in microseconds, and zoned
	// ones in UTC.
	Schema *arrow.Schema

	Geometry string  // the name of the main WKB column; empty if there is none
	CRS      crs.CRS // as the file declares it, or its format implies
	Epoch    float64 // the year in which the coordinates hold, in a dynamic CRS; zero if none is given

	Layer       string   // its name, in a format that has layers
	OtherLayers []string // the rest of the file's

	Enclosures Enclosures
	Settled    map[string]columns.Settled // by the names of the columns
	Meanings   map[string]columns.Meaning // likewise
}

// Settle records what reading has shown of a column.
func (d *Description) Settle(name string, s columns.Settled) {
	if d.Settled == nil {
		d.Settled = map[string]columns.Settled{}
	}
	d.Settled[name] = s
}

// Explain records what the file says that a column holds.
func (d *Description) Explain(name string, m columns.Meaning) {
	if d.Meanings == nil {
		d.Meanings = map[string]columns.Meaning{}
	}
	d.Meanings[name] = m
}

// NoGeometry, as [Options.Geometry], asks for a table without a geometry column.
const NoGeometry = "none"

// Options is what the publisher has said about a file. A reader ignores those that
// mean nothing for its format.
type Options struct {
	Layer, Encoding, Delimiter string
	X, Y, Geometry             string // names of columns
	Types                      string // the text of a CSV file's .csvt
	TruncateNanos              bool

	// CRS is the publisher's word on the CRS. The caller applies it; to a reader it
	// says only that coordinates need not be degrees.
	CRS crs.CRS

	// Previous is the columns of the collection's current version.
	Previous []columns.Field

	// Declared is the publisher's word on the columns. The caller applies it; a reader of text
	// only passes it to package infer.
	Declared columns.Declarations

	Scratch string       // a folder, which exists, for temporary files
	Note    func(string) // told of each thing that was assumed or left out; may be nil
}

// Notef tells the publisher something about the file, without naming it.
func (o Options) Notef(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}

// ErrNotData marks a sound file that holds no features, such as a JSON file of
// settings. It is published as a plain file, and the error's text says why.
var ErrNotData = errors.New("not data")

// NotDataf returns an [ErrNotData] with its reason, such as "it has no coordinate columns".
func NotDataf(format string, args ...any) error { return fault.Errorf(ErrNotData, format, args...) }

// ErrUnread marks a file of features that cannot be read as rows. It is published only where
// the publisher says that it is meant to be a plain file.
var ErrUnread = fmt.Errorf("%w that can be read", ErrNotData)

// Unreadf returns an [ErrUnread] with its reason and the way to a file that can be read.
func Unreadf(format string, args ...any) error { return fault.Errorf(ErrUnread, format, args...) }

// Invalidf returns the error for a file that is damaged or ambiguous.
func Invalidf(format string, args ...any) error {
	return fault.Errorf(backend.ErrInvalid, format, args...)
}
