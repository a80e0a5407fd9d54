package rowset

import (
	"encoding/json"
	"slices"

	"portolan/internal/base/digest"
	"portolan/internal/format/columns"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
	"portolan/internal/geo"
	"portolan/internal/review/canon"
)

// Set says where the rows of an incremental asset are. It is stored as JSON, and names no absolute
// location.
type Set struct {
	// Pieces have the rows, and others that have gone. The first is the last checkpoint.
	Pieces []Piece `json:"pieces"`
	// Dead has the rows that have gone, as one Roaring bitmap for each piece. It is zero if none have.
	Dead     File     `json:"dead,omitzero"`
	Meanings Meanings `json:"meanings,omitempty"`
	Step     *Step    `json:"step,omitempty"`
}

// Meanings is what GeoParquet says of each geometry column beyond its CRS and its measures.
type Meanings = map[string]records.Geometry

// File is an immutable file in a table's folder.
type File struct {
	Key    string `json:"stored"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size_bytes"`
}

// Piece is a stored GeoParquet file. It is not the dataset.
type Piece struct {
	File
	Rows     int64       `json:"rows"`
	DeadRows int64       `json:"dead_rows,omitempty"`
	Body     int64       `json:"sketch_offset"`
	Sketch   int64       `json:"sketch_bytes,omitempty"`
	Tail     ingest.Tail `json:"tail,omitzero"`
	Hashes   File        `json:"hashes,omitzero"`
	KeyedBy  []string    `json:"key,omitempty"` // Hashes has the hashes of this key too.
}

// Step takes an earlier set to this one, whatever files either is in.
type Step struct {
	From     string `json:"from"` // This is the earlier set's digest.
	Added    *Piece `json:"added,omitempty"`
	Gone     File   `json:"gone,omitzero"` // It has the hashes of the rows that went.
	GoneRows int64  `json:"gone_rows,omitempty"`
	// Removed has those rows themselves, so that the step can be undone. It is nil if they are many, or
	// if the catalog did not have them.
	Removed *Piece `json:"removed,omitempty"`
}

// Size returns the bytes that hold the whole set.
func (s *Set) Size() int64 {
	size := s.Dead.Size
	for _, p := range s.Pieces {
		size += p.Size
	}
	return size
}

// Files returns every file that the set needs, each once.
func (s *Set) Files() []File {
	files := []File{s.Dead}
	for _, p := range s.Pieces {
		files = append(files, p.File, p.Hashes)
	}
	if s.Step != nil {
		files = append(files, s.Step.Gone)
	}
	if s.Step != nil && s.Step.Added != nil && !slices.Contains(files, s.Step.Added.File) {
		files = append(files, s.Step.Added.File)
	}
	if s.Step != nil && s.Step.Removed != nil {
		files = append(files, s.Step.Removed.File)
	}
	return slices.DeleteFunc(files, func(f File) bool { return f.Key == "" })
}

// Described is a set with its columns, which is all that a reader needs.
type Described struct {
	*Set
	Fields []columns.Field `json:"fields"`
}

// Columns stands for the columns: their names, their order, their types and their meanings.
func (d Described) Columns() string {
	var names []string
	for _, f := range d.Fields {
		names = append(names, f.Name)
	}
	text, _ := json.Marshal([]any{names, columns.Types(d.Fields), d.meanings()}) // It is all text and JSON.
	return digest.Bytes(text)[:16]
}

// meanings returns the meanings as text that does not depend on how they were stored.
func (d Described) meanings() string {
	if len(d.Meanings) == 0 {
		return ""
	}
	text, _ := json.Marshal(d.Meanings) // It is JSON already.
	return string(text)
}

// Edges returns how the edges of the main geometry run. It is nil if they are straight, or if there is none.
func (d Described) Edges() *geo.Geodesic {
	primary := columns.Primary(d.Fields)
	if primary == nil {
		return nil
	}
	return geo.GeodesicOf(d.Meanings[primary.Name].Edges(), primary.Geometry.CRS)
}

// Continues reports whether an earlier set's files can serve as this one's. An engine must then read
// the same values from them, and each must have this one's coverings and meanings.
func (d Described) Continues(earlier Described) bool {
	now := parquetfile.Bind(d.Fields)
	for path, was := range parquetfile.Bind(earlier.Fields) {
		is, kept := now[path]
		sameKind := is.Covering == was.Covering && (is.Geometry == nil) == (was.Geometry == nil)
		if !kept || !sameKind || !columns.Holds(is, was) {
			return false
		}
		if is.Geometry != nil && !is.Geometry.CRS.Equal(was.Geometry.CRS) {
			return false
		}
	}
	return d.meanings() == earlier.meanings() && d.CoveredBy(earlier.Fields)
}

// CoveredBy reports whether rows with some columns have the set's coverings, which no hash vouches for.
func (d Described) CoveredBy(fields []columns.Field) bool {
	for _, f := range d.Fields {
		other := columns.Find(fields, f.Name)
		if f.Covering && (other == nil || canon.Family(other) != canon.Family(&f)) {
			return false
		}
	}
	return true
}

// MeaningsOf returns the meanings of a file's geometry columns.
func MeaningsOf(footer *parquetfile.File) Meanings {
	meanings := Meanings{}
	for name, described := range footer.Records(nil, parquetfile.Reading{}).Geometries {
		kept := records.Geometry{}
		for _, key := range []string{"edges", "algorithm", "epoch", "orientation", "covering"} {
			if described[key] != nil {
				kept[key] = described[key]
			}
		}
		if kept.Edges() == "planar" { // That is the default.
			delete(kept, "edges")
		}
		if len(kept) > 0 {
			meanings[name] = kept
		}
	}
	return meanings
}
