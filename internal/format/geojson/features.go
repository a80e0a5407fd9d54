package geojson

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"portolan/internal/base/limits"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
)

// column is a property, or the features' own ids.
type column struct {
	*infer.Column
	name  string
	index int
	next  *column // the one that last followed it, which saves a lookup
	row   int     // the last feature that had it, counting from 1
	value value   // in that feature
}

type property struct {
	key   []byte
	value value
}

// features parses features, learns their columns, and keeps them on disk.
type features struct {
	Geometries
	previous infer.Previous
	kept     *spool.File
	count    int

	columns []*column // the first is for ids
	byName  map[string]*column

	idsDiffer  bool     // some feature has an id that its "id" property does not repeat
	repeated   string   // tells of the first property that a feature has twice
	foreign    []string // the first few names of members that GeoJSON does not define
	enclosures rows.Enclosures
	compacted  []byte

	// These fields describe the feature that is being read.
	start      int
	id         value
	properties []property
	shape      []byte
	present    []*column
}

// enclose takes account of JSON of which the table does not hold everything.
func (f *features) enclose(text []byte) {
	f.compacted = compact(f.compacted[:0], text)
	f.enclosures.Add("JSON", f.compacted)
}

// parse reads a feature or a bare geometry, and changes nothing that a second try would not.
func (f *features) parse() error {
	f.start, f.leftOut = f.at, false
	// A feature may leave out any of these members, and must not get those of the one before.
	f.id = value{}
	f.properties = f.properties[:0]
	f.shape = f.shape[:0]
	var kind value
	var seen members
	err := f.object(func(key []byte) (err error) {
		switch string(key) {
		case "type":
			f.meet(&seen, typeMember)
			kind, err = f.value()
		case "id":
			f.meet(&seen, idMember)
			f.id, err = f.value()
		case "crs":
			err = f.readCRS()
		case "bbox":
			err = f.readBox()
		case "properties":
			f.meet(&seen, propertiesMember)
			err = f.parseProperties()
		case "geometry":
			f.meet(&seen, shapeMember)
			if f.peek() == 'n' {
				f.shape = f.shape[:0]
				return f.skip(0)
			}
			f.shape, err = f.read(f.shape[:0])
		case "coordinates", "geometries":
			err = f.leaveOut()
		default:
			f.noteForeign(key)
			err = f.leaveOut()
		}
		return err
	})
	hasContent := seen&(propertiesMember|shapeMember) != 0
	switch {
	case err != nil, bytes.EqualFold(kind.text, []byte("Feature")), kind.null() && hasContent:
	case kindOf(kind.text) != 0:
		f.at, f.leftOut = f.start, false
		f.shape, err = f.read(f.shape[:0])
	case kind.null():
		err = errors.New(`an object has no "type", "geometry" or "properties"`)
	default:
		err = fmt.Errorf("an object of type %.40q is where a Feature should be", kind.text)
	}
	return err
}

func (f *features) parseProperties() error {
	f.properties = f.properties[:0]
	switch f.peek() {
	case 'n':
		return f.skip(0)
	case '[': // PHP writes an empty object like this.
		f.at++
		return f.expect(']', "an object of properties")
	}
	return f.object(func(key []byte) error {
		if len(f.properties) >= limits.Columns {
			return errColumns
		}
		v, err := f.value()
		f.properties = append(f.properties, property{key, v})
		return err
	})
}

var errColumns = fmt.Errorf("there are more properties than the limit of %d columns", limits.Columns)

// noteForeign remembers the first few members that GeoJSON does not define.
func (f *features) noteForeign(key []byte) {
	const most = 5
	if len(f.foreign) < most && !slices.Contains(f.foreign, string(key)) {
		f.foreign = append(f.foreign, string(key))
	}
}

// keep takes account of the feature that was parsed.
func (f *features) keep(line int) error {
	row, last := f.count+1, f.columns[0]
	f.present = append(f.present[:0], last)
	last.value = f.id
	for _, p := range f.properties {
		c := last.next
		if c == nil || c.name != string(p.key) {
			c = f.column(p.key)
			if len(f.columns) >= limits.Columns {
				return errColumns
			}
			last.next = c
		}
		if c.row != row {
			f.present = append(f.present, c)
		} else {
			f.leftOut = true
			if f.repeated == "" {
				f.repeated = fmt.Sprintf("feature %d repeats the property %.40q", row, c.name)
			}
		}
		c.row, c.value = row, p.value
		last = c
	}
	if f.leftOut {
		f.enclose(f.data[f.start:f.at])
	}
	if !f.id.null() && !f.idsDiffer {
		c := f.byName["id"]
		f.idsDiffer = c == nil || c.row != row || !bytes.Equal(c.value.text, f.id.text)
	}
	for _, c := range f.present {
		if !c.value.null() {
			c.Observe(c.value.kind, c.value.text, line)
			f.kept.Put(c.index, c.value.kind, c.value.text)
		}
	}
	f.count++
	if err := f.kept.EndRow(f.shape); err != nil {
		return sourceError{err}
	}
	return nil
}

func (f *features) column(key []byte) *column {
	c := f.byName[string(key)]
	if c == nil {
		c = &column{Column: f.previous.Column(string(key)), name: string(key), index: len(f.columns)}
		f.columns = append(f.columns, c)
		f.byName[c.name] = c
	}
	return c
}
