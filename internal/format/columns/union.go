package columns

import (
	"cmp"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// Source is the columns of one tabular asset.
type Source struct {
	Asset  string
	Fields []Field
}

// Union returns the schema that holds every source's columns, matched by name.
// It refuses sources that give one column two types or two CRSs, naming both.
func Union(sources []Source) ([]Field, error) {
	var fields []Field
	origins := map[string]string{} // It gives the first asset that has each column path.
	for _, source := range sources {
		if err := checkPrimaryCRS(fields, source, origins); err != nil {
			return nil, err
		}
		added := Clone(source.Fields)
		p := Primary(added)
		if p != nil && Primary(fields) != nil {
			p.Geometry.Primary = false
		}
		var err error
		fields, err = merge(fields, added, "", source.Asset, origins)
		if err != nil {
			return nil, err
		}
	}
	for i := range fields {
		fields[i].InFile = ""
	}
	return fields, checkPaths(fields, "", map[string]bool{}, origins)
}

// checkPaths refuses a column named "a.b" beside a struct a with a field b.
func checkPaths(fields []Field, prefix string, seen map[string]bool, origins map[string]string) error {
	for _, f := range fields {
		path := prefix + f.Name
		if seen[path] {
			return fault.Errorf(backend.ErrInvalid, "%q in %s names both a column and a field of a nested column, "+
				"which Iceberg cannot tell apart; rename one", path, origins[path])
		}
		seen[path] = true
		if err := checkPaths(f.Children, path+".", seen, origins); err != nil {
			return err
		}
	}
	return nil
}

// checkPrimaryCRS compares main geometry columns even if their names differ,
// because they share the collection's one extent.
func checkPrimaryCRS(fields []Field, source Source, origins map[string]string) error {
	have, add := Primary(fields), Primary(source.Fields)
	if have == nil || add == nil {
		return nil
	}
	return checkCRS(have, add, origins[have.Name], source.Asset)
}

func checkCRS(have, add *Field, haveAsset, addAsset string) error {
	if have.Geometry.CRS.Equal(add.Geometry.CRS) {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid,
		"column %q is in %s in %s, but column %q is in %s in %s; reproject one file, or publish both again in one CRS",
		have.Name, have.Geometry.CRS, haveAsset, add.Name, add.Geometry.CRS, addAsset)
}

func merge(fields, added []Field, prefix, asset string, origins map[string]string) ([]Field, error) {
	positions := index(fields)
	for _, add := range added {
		path := prefix + add.Name
		at, known := positions[add.Name]
		if !known {
			noteOrigin(add, path, asset, origins)
			fields = append(fields, add)
			continue
		}
		have := &fields[at]
		merged, ok := wider(*have, add)
		if !ok || (have.Geometry == nil) != (add.Geometry == nil) {
			return nil, fault.Errorf(backend.ErrInvalid,
				"column %q is %s in %s but %s in %s; give it one type, or publish both files again together",
				path, have.describe(), origins[path], add.describe(), asset)
		}
		have.Type, have.Covering = merged, have.Covering && add.Covering
		have.Settled = have.Settled.join(add.Settled)
		have.Meaning = have.Meaning.join(add.Meaning)
		if have.Geometry != nil {
			if err := checkCRS(have, &add, origins[path], asset); err != nil {
				return nil, err
			}
			types := slices.Concat(have.Geometry.Types, add.Geometry.Types)
			slices.Sort(types)
			have.Geometry.Types = slices.Compact(types)
			have.Geometry.Primary = have.Geometry.Primary || add.Geometry.Primary
		}
		var err error
		have.Children, err = merge(have.Children, add.Children, path+".", asset, origins)
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func noteOrigin(f Field, path, asset string, origins map[string]string) {
	origins[path] = asset
	for _, child := range f.Children {
		noteOrigin(child, path+"."+child.Name, asset, origins)
	}
}

// KeepOrder sorts the columns that previous has as it has them, before any others.
func KeepOrder(fields, previous []Field) {
	ranks := map[string]int{}
	for i, at := range Predecessors(previous, fields) {
		if at < 0 {
			at = len(previous)
		}
		ranks[fields[i].Name] = at
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return cmp.Compare(ranks[a.Name], ranks[b.Name]) })
}

// KeepPrimary leaves the primary geometry where previous has it, as long as it is
// still the primary one of some source.
func KeepPrimary(fields, previous []Field, sources []Source) {
	was, is := Primary(previous), Primary(fields)
	if was == nil || is == nil {
		return
	}
	keepsIt := func(s Source) bool {
		p := Primary(s.Fields)
		return p != nil && p.Name == was.Name
	}
	if slices.ContainsFunc(sources, keepsIt) {
		is.Geometry.Primary = false
		Find(fields, was.Name).Geometry.Primary = true
	}
}
