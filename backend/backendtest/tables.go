package backendtest

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/test/fixture"
)

// start publishes a first table, or skips a backend that keeps none.
func (s suite) start(t fixture.Table) backend.PublishResult {
	s.Helper()
	result := s.publish(s.table("parks.parquet", t), "1.0.0")
	if result.Table == nil {
		s.Skip("the backend keeps no table")
	}
	return result
}

func rows(s suite) {
	first := s.start(fixture.Table{Rows: 100})
	s.equal("columns", first.Table.Columns, []backend.Column{
		{Name: "id", Type: "int64"}, {Name: "name", Type: "string"}, {Name: "geometry", Type: "binary"},
	})
	s.equal("extent", first.Table.BBox, &backend.BBox{5, 52, 5.099, 52})
	s.equal("rows", first.Rows, int64(100))
	s.equal("rows", s.publish(s.table("parks.parquet", fixture.Table{Rows: 110}), "1.1.0").Rows, int64(110))
	s.equal("rows", s.publish(s.table("more.parquet", fixture.Table{Rows: 5, FirstID: 200}), "1.2.0").Rows, int64(115))
	s.equal("rows", s.publish(backend.PublishOptions{Removed: []string{"parks.parquet"}}, "1.3.0").Rows, int64(5))

	empty := s.publish(backend.PublishOptions{Removed: []string{"more.parquet"}}, "1.4.0")
	s.equal("rows", empty.Rows, int64(0))
	s.equal("columns", empty.Table.Columns, first.Table.Columns)
}

func breaks(s suite) {
	id := fixture.ID
	name := fixture.Name
	geometry := fixture.Geometry
	narrowID, textID := fixture.Column("id", arrow.PrimitiveTypes.Int32), fixture.Column("id", arrow.BinaryTypes.String)
	line := func(int) []byte { return fixture.Line(5, 52, 6, 53) }
	lines := func(int) []byte { return fixture.Multi(line(0)) }
	s.start(fixture.Table{Rows: 1, Columns: []arrow.Field{narrowID, geometry}})
	for _, step := range []struct {
		table           fixture.Table
		version, reason string
	}{
		{fixture.Table{Columns: []arrow.Field{id, name, geometry}}, "1.1.0", ""},
		{fixture.Table{Columns: []arrow.Field{narrowID, geometry, name}}, "1.2.0", ""},
		{fixture.Table{Columns: []arrow.Field{id, geometry}}, "2.0.0", `"name" was removed`},
		{fixture.Table{Columns: []arrow.Field{textID, geometry}}, "3.0.0", "from int64 to string"},
		{fixture.Table{Columns: []arrow.Field{textID, geometry}, Geometry: line}, "4.0.0", "from Point to LineString"},
		{fixture.Table{Columns: []arrow.Field{textID, geometry}, Geometry: lines}, "4.1.0", ""},
		{fixture.Table{Columns: []arrow.Field{textID, geometry}, Geometry: line, CRS: "28992"}, "5.0.0", "to EPSG:28992"},
	} {
		step.table.Rows = 1
		result := s.publish(s.table("parks.parquet", step.table), step.version)
		s.equal("breaking", result.Breaking, step.reason != "")
		got := strings.Join(result.Reasons, "; ")
		if !strings.Contains(got, step.reason) || len(result.Reasons) > 1 {
			s.Errorf("the reasons for %s are %q, want only one with %q", step.version, got, step.reason)
		}
	}
	s.equal("projected coordinates gave an extent", s.current().Table.BBox != nil && s.current().Table.BBox[0] == 5, false)

	understated := s.table("parks.parquet", fixture.Table{Rows: 1})
	understated.Version = "5.1.0"
	_, err := s.b.Publish(s.Context(), parks, understated)
	s.fails(err, backend.ErrInvalid)
	understated.Force = true
	s.publish(understated, "5.1.0")
}

func clashes(s suite) {
	s.start(fixture.Table{Rows: 1})
	for _, t := range []fixture.Table{
		{Rows: 1, Columns: []arrow.Field{fixture.Column("id", arrow.BinaryTypes.String)}},
		{Rows: 1, CRS: "28992"},
	} {
		_, err := s.b.Publish(s.Context(), parks, s.table("other.parquet", t))
		s.fails(err, backend.ErrInvalid)
		message := fmt.Sprint(err)
		if !strings.Contains(message, "parks.parquet") || !strings.Contains(message, "other.parquet") {
			s.Errorf("%q does not name both files", message)
		}
	}
	_, err := s.b.Publish(s.Context(), parks, s.table("parks.geoparquet", fixture.Table{Rows: 1}))
	s.fails(err, backend.ErrInvalid)
	s.history("1.0.0*")
}
