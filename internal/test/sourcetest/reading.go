package sourcetest

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
	"portolan/internal/geo/wkb"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
	"portolan/internal/test/testenv"
)

// Kind is a kind of service: where a server has it, and how its client is made.
type Kind struct {
	Path string
	New  func(*web.Client, *url.URL) service.Service
}

// Reading is what one reading of a layer gave.
type Reading struct {
	service.About
	Path string // This is a file of package spool.
}

// Read reads a server's only layer once, with a filter or none.
func (k Kind) Read(t *testing.T, s *Server, where string) (r Reading, _ error) {
	address, err := url.Parse(s.URL + k.Path)
	testenv.Must(t, err)
	client := web.New(address, web.Credentials{}, false)
	defer client.Close()
	from := k.New(client, address)
	layers, err := from.Layers(t.Context())
	testenv.Must(t, err)

	dir := t.TempDir()
	r.Path = filepath.Join(dir, "trees"+spool.Extension)
	out, err := spool.Create(r.Path)
	testenv.Must(t, err)
	defer out.Close()
	request := service.Request{Layer: layers[0].ID, Where: where, Scratch: dir, Notef: t.Logf}
	r.About, err = from.Read(t.Context(), request, &service.Sink{Writer: out, Progress: func(_, _, _ int64) {}})
	if err != nil {
		return r, err
	}
	return r, out.Finish()
}

// Run runs some cases, and those in Common.
func (k Kind) Run(t *testing.T, cases ...Case) {
	for _, c := range slices.Concat(Common, cases) {
		c.Run(t, func(t *testing.T, s *Server) (string, error) {
			r, err := k.Read(t, s, "")
			return r.Path, err
		})
	}
}

// Describe reads a layer of several pages. It returns the key, the CRS, and each column's type and description.
func (k Kind) Describe(t *testing.T) string {
	s := New(t, 6500)
	s.Edit(func() { s.Cap = 1000 })
	r, err := k.Read(t, s, "")
	testenv.Must(t, err)
	testenv.Equal(t, "trees", Trees(t, r.Path), s.IDs)
	d := Open(t, r.Path).Describe()
	text := fmt.Sprint(r.Key, " ", d.CRS)
	for _, f := range d.Schema.Fields() {
		text += strings.TrimSuffix(fmt.Sprintf(" %s:%s(%s)", f.Name, f.Type, d.Meanings[f.Name].Description), "()")
	}
	return text
}

// Open opens a file of package spool, until the test ends.
func Open(t *testing.T, path string) rows.Table {
	table, err := spool.Open(t.Context(), path, rows.Options{Note: func(note string) { t.Error(note) }})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, table.Close()) })
	return table
}

// Trees returns the trees in such a file, in their order. It fails unless each is in its place.
func Trees(t *testing.T, path string) (ids []int) {
	t.Helper()
	table := Open(t, path)
	schema := table.Describe().Schema
	testenv.Must(t, table.Read(t.Context(), func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			id, _ := strconv.Atoi(batch.Column(schema.FieldIndices("code")[0]).(*array.String).Value(row))
			ids = append(ids, id)
			walker := wkb.Walker{Visit: func(p *wkb.Path) {
				testenv.Equal(t, "place", fmt.Sprint(p.XY(0)), fmt.Sprint(Place(id)))
			}}
			shapes := batch.Column(schema.FieldIndices("geometry")[0]).(*array.Binary)
			if _, err := walker.Walk(shapes.Value(row)); err != nil {
				return err
			}
		}
		return nil
	}))
	return ids
}
