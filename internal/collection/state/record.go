package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/memo"
	"portolan/internal/format/columns"
	"portolan/internal/geo"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// These are the versions of records. Only one that needs the newer has it, so that earlier releases
// can read all the others.
const (
	plainRecordFormat = 2
	recordFormat      = 3
)

// Record is all that is known of a version beyond its snapshot. It is an immutable
// file beside the manifests, and names no absolute location.
type Record struct {
	Format  int             `json:"format"`
	Changes []string        `json:"changes"` // early, so that a list of versions need read no further
	Removed []string        `json:"removed,omitempty"`
	Fields  []columns.Field `json:"fields"`
	Extent  *geo.Extent     `json:"extent,omitempty"`
	Assets  Assets          `json:"assets"`
	Breaks  []string        `json:"breaks,omitempty"`

	// Optimize says that the Parquet files which are published next are to be optimised.
	Optimize bool `json:"optimize,omitempty"`
	// Incremental says that the tabular files which are published next are to be stored as changes.
	Incremental bool `json:"incremental,omitempty"`

	// Redacted is why features were purged from the version after it was published.
	Redacted string `json:"redacted,omitempty"`
	// Rewritten says that a purge has given the version other files, which its summary does not count.
	Rewritten bool `json:"rewritten,omitempty"`

	// Shapes are the distinct column lists of the tabular assets.
	Shapes [][]columns.Field `json:"shapes,omitempty"`

	Python         bool     `json:"-"` // it was made up from a snapshot of the Python tool
	PythonSketches [][]byte `json:"-"` // of such a version's working files
}

// NeedsIncrements reports whether only a release that knows incremental assets may read the record.
func (r *Record) NeedsIncrements() bool { return r.Incremental || r.Assets.Incremental() }

// Encode returns the record as it is stored.
func (r *Record) Encode() ([]byte, error) {
	r.Format = plainRecordFormat
	isRenamed := func(f columns.Field) bool { return f.FirstName != "" } // An earlier release would give it another ID.
	isFetched := func(a Asset) bool { return !a.Fetched.IsZero() }       // An earlier release would forget its source.
	if r.NeedsIncrements() || slices.ContainsFunc(r.Fields, isRenamed) || slices.ContainsFunc(r.Assets, isFetched) {
		r.Format = recordFormat
	}
	return json.Marshal(r)
}

// Described returns an incremental asset's set with its columns.
func (r *Record) Described(a Asset) rowset.Described {
	return rowset.Described{Set: a.Set, Fields: r.Shapes[a.Shape]}
}

// Sets returns the incremental assets, by name.
func (r *Record) Sets() map[string]*rowset.Described {
	sets := map[string]*rowset.Described{}
	for _, a := range r.Assets {
		if a.Set != nil {
			sets[a.Name] = new(r.Described(a))
		}
	}
	return sets
}

// Rows counts the rows of all the assets.
func (r *Record) Rows() (rows int64) {
	for _, a := range r.Assets {
		rows += a.Rows
	}
	return rows
}

// Touched returns the main assets that the version changed or removed, each with the hashes
// of what it has now.
func (r *Record) Touched() map[string][]string {
	touched := map[string][]string{}
	for _, name := range r.Removed {
		touched[name] = nil
	}
	for _, name := range r.Changes {
		changed, _ := r.Assets.Find(name)
		main, found := r.Assets.Find(changed.MainName())
		if found && !main.IsPage() {
			touched[main.Name] = main.Hashes()
		}
	}
	return touched
}

// Release returns the version with what it holds, as the library shows it.
func (r *Record) Release(v backend.Version) backend.Release {
	t := &backend.Table{Columns: make([]backend.Column, len(r.Fields)), CRS: r.rasterCRS()}
	for i, f := range r.Fields {
		t.Columns[i] = backend.Column{
			Name: f.Name, Type: f.PlainType(), Description: f.Meaning.Description, Unit: f.Meaning.Unit,
		}
	}
	primary := columns.Primary(r.Fields)
	if primary != nil {
		t.GeometryColumn, t.GeometryTypes = primary.Name, primary.Geometry.Types
		t.CRS, t.CRSDefinition = primary.Geometry.CRS.Code, primary.Geometry.CRS.Definition
	}
	extent := r.lonLat()
	if extent != nil {
		t.BBox = new(backend.BBox(extent.Degrees()))
	}
	return backend.Release{Version: v, Assets: r.Assets.Public(), Reasons: r.Breaks, Table: t}
}

// lonLat returns the WGS84 extent of the rows and the rasters. It is nil if there is
// none, or if some rows cannot be placed.
func (r *Record) lonLat() (extent *geo.Extent) {
	rows := dataset.Set{Fields: r.Fields}
	if r.Python {
		return rows.Place(r.Extent)
	}
	for _, a := range r.Assets {
		own := a.LonLat
		if own == nil && a.Flags == nil { // format 1 has only the native extent
			own = rows.Place(a.Extent)
		}
		if own == nil && a.Extent != nil {
			return nil
		}
		extent = geo.Union(extent, own)
	}
	return extent
}

// rasterCRS returns the code that all the rasters have, or "".
func (r *Record) rasterCRS() (code string) {
	for _, a := range r.Assets {
		if a.LonLat != nil && code != "" && a.CRS != code {
			return ""
		}
		code = cmp.Or(code, a.CRS)
	}
	return code
}

// Record returns the record of a version's snapshot.
func (h *Head) Record(ctx context.Context, s *table.Snapshot) (*Record, error) {
	key := RecordKey(s)
	if key == "" {
		return h.pythonRecord(s)
	}
	data, err := h.read(ctx, s, key)
	if err != nil {
		return nil, err
	}
	r, err := parsedRecords.Get(data)
	if r.Format > recordFormat {
		return nil, fault.Errorf(backend.ErrNewerFormat,
			"%s is in format %d, and this release reads up to %d; upgrade portolan",
			h.Table.Files.Location(key), r.Format, recordFormat)
	}
	if err != nil {
		return nil, h.Damaged(s, key, err)
	}
	for _, a := range r.Assets {
		if a.Tabular && (a.Shape < 0 || a.Shape >= len(r.Shapes)) {
			return nil, h.Damaged(s, key, errors.New("an asset has no columns"))
		}
	}
	return r.clone(), nil
}

var parsedRecords = memo.Parser[*Record]{Parse: func(data []byte) (*Record, error) {
	r := new(Record)
	return r, json.Unmarshal(data, r)
}}

// clone shares only what nothing changes, such as what its assets point to.
func (r *Record) clone() *Record {
	c := *r
	c.Fields = columns.Clone(r.Fields)
	c.Assets = slices.Clone(r.Assets)
	c.Changes = slices.Clone(r.Changes)
	c.Breaks = slices.Clone(r.Breaks)
	c.Shapes = slices.Clone(r.Shapes)
	for i, shape := range c.Shapes {
		c.Shapes[i] = columns.Clone(shape)
	}
	return &c
}

// quickChanges returns a version's changes from its summary, or else from the start of its record. It is
// false if they do not come straight after the format there, or for any fault, which a whole reading will name.
func (h *Head) quickChanges(ctx context.Context, s *table.Snapshot) (changes []string, ok bool) {
	if json.Unmarshal([]byte(Summary(s)[changesKey]), &changes) == nil {
		return changes, true
	}
	file, err := h.Table.Files.Open(ctx, RecordKey(s), 0, -1)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	decoder := json.NewDecoder(io.LimitReader(file, limits.DocumentBytes))
	var start [4]json.Token
	for i := range start {
		start[i], _ = decoder.Token()
	}
	known := start[2] == float64(plainRecordFormat) || start[2] == float64(recordFormat)
	if !known || start[1] != "format" || start[3] != "changes" {
		return nil, false
	}
	err = decoder.Decode(&changes)
	return changes, err == nil
}
