package featurediff

import (
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

// This file decides which columns and files are compared, and in what form.

// Visible returns the columns that a feature has: all but the coverings.
func Visible(fields []columns.Field) []columns.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f columns.Field) bool { return f.Covering })
}

// Counterparts returns, for each newer column, the place of the older one that it
// continues, or -1. The main geometries go together, and the others by name or by a declared rename.
func Counterparts(from, to []columns.Field) []int {
	older, newer := mainOf(from), mainOf(to)
	found := columns.Predecessors(from, to)
	if older < 0 || newer < 0 {
		return found
	}
	if at := slices.Index(found, older); at >= 0 {
		found[at] = -1
	}
	found[newer] = older
	return found
}

func mainOf(fields []columns.Field) int {
	return slices.IndexFunc(fields, func(f columns.Field) bool { return f.Geometry != nil && f.Geometry.Primary })
}

func (c *comparison) plan(key []string) error {
	from, to := c.from, c.to
	if !from.hasRows() && !to.hasRows() {
		from.files, to.files = nil, nil
		return nil
	}
	// A side with no rows need not have the key, or any column.
	if !from.hasRows() {
		from.fields, from.name = to.fields, to.name
	} else if !to.hasRows() {
		to.fields = from.fields
	}
	from.main, to.main = mainOf(from.fields), mainOf(to.fields)
	c.main = -1
	reprojected := false
	for newer, older := range Counterparts(from.fields, to.fields) {
		if older < 0 {
			continue
		}
		if older == from.main && newer == to.main {
			c.main = len(c.names)
		}
		a, b := &from.fields[older], &to.fields[newer]
		moved := a.Geometry != nil && b.Geometry != nil && !a.Geometry.CRS.Equal(b.Geometry.CRS)
		common := commonField(a, b)
		from.compared = append(from.compared, compared{older, converter(a, &common, false)})
		to.compared = append(to.compared, compared{newer, converter(b, &common, moved)})
		c.names = append(c.names, b.Name)
		reprojected = reprojected || moved
	}
	if len(c.names) == 0 {
		to.seed++ // Rows with no column in common are not the same rows.
	}
	if !reprojected {
		c.skipSharedFiles()
	}
	return c.findKey(key)
}

// commonField returns the type in which two columns are compared.
func commonField(a, b *columns.Field) columns.Field {
	common := columns.Field{Name: b.Name, Type: b.Type, Unit: b.Unit}
	if !canon.Alike(a, b) {
		common.Type = canon.Retyped
		if a.Unit == "" {
			common.Unit = ""
		}
		return common
	}
	if a.Geometry != nil {
		common.Geometry = b.Geometry
	}
	for i, older := range Counterparts(a.Children, b.Children) {
		if older >= 0 {
			common.Children = append(common.Children, commonField(&a.Children[older], &b.Children[i]))
		}
	}
	return common
}

// converter marks a geometry that is in another CRS, so that it equals no older one.
func converter(f, common *columns.Field, reprojected bool) canon.Converter {
	var marked []byte
	switch {
	case common.Geometry == nil:
		return canon.NewConverter(f, common)
	case !reprojected:
		return canon.NewShape()
	}
	return func(v canon.Value) canon.Value {
		if v == nil {
			return nil
		}
		marked = append(append(marked[:0], 0xff), v...)
		return marked
	}
}

func (s *side) hasRows() bool {
	return slices.ContainsFunc(s.files, func(f dataset.File) bool { return f.Live() > 0 })
}

func (c *comparison) findKey(key []string) error {
	for _, name := range key {
		at := slices.Index(c.names, name)
		if at < 0 { // A renamed column is known by either name.
			at = slices.IndexFunc(c.from.compared, func(k compared) bool { return c.from.fields[k.field].Name == name })
		}
		if at < 0 {
			return c.missingKey(name)
		}
		c.from.key = append(c.from.key, at)
		c.to.key = append(c.to.key, at)
	}
	return nil
}

func (c *comparison) missingKey(name string) error {
	if err := c.from.require(name); err != nil {
		return err
	}
	if err := c.to.require(name); err != nil {
		return err
	}
	return fault.Errorf(backend.ErrInvalid,
		"the key column %q is the main geometry of only one version; choose another key", name)
}

func (s *side) require(key string) error {
	var names []string
	for _, f := range s.fields {
		names = append(names, f.Name)
	}
	if slices.Contains(names, key) {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid,
		"the key column %q is not in the %s version; choose a key that both have (the nearest columns there: %s)",
		key, s.name, words.Nearest(key, names))
}

func (c *comparison) skipSharedFiles() {
	older, shared := map[string]int{}, map[string]int{}
	for _, f := range c.from.files {
		older[f.Identity]++
	}
	c.to.files = slices.DeleteFunc(slices.Clone(c.to.files), func(f dataset.File) bool {
		if f.Identity == "" || shared[f.Identity] == older[f.Identity] {
			return f.Live() == 0
		}
		shared[f.Identity]++
		c.result.Unchanged += f.Live()
		return true
	})
	c.from.files = slices.DeleteFunc(slices.Clone(c.from.files), func(f dataset.File) bool {
		shared[f.Identity]--
		return shared[f.Identity] >= 0 || f.Live() == 0
	})
}
