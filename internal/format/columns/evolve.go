package columns

import (
	"fmt"
	"slices"
	"strings"
)

// Evolve makes next the successor of previous, and returns the ways in which it
// breaks readers of previous. It changes next: a type never narrows, and a
// geometry column with no geometries keeps the types that it had. A column that held
// nothing may take any type, and one that only counted the rows may go.
func Evolve(previous, next []Field) []string {
	breaks := evolve(previous, next, "")
	was, is := Primary(previous), Primary(next)
	if was != nil && is != nil && was.Name != is.Name {
		still := Find(next, was.Name)
		if still != nil && still.Geometry != nil {
			breaks = append(breaks, fmt.Sprintf("the primary geometry changed from column %q to %q", was.Name, is.Name))
		}
	}
	return breaks
}

func evolve(previous, next []Field, prefix string) (breaks []string) {
	positions := make(map[int]int, len(next))
	for at, before := range Predecessors(previous, next) {
		positions[before] = at
	}
	for i, was := range previous {
		path := prefix + was.Name
		at, kept := positions[i]
		if !kept {
			if !was.Covering && !was.Settled.Counter {
				breaks = append(breaks, fmt.Sprintf("column %q was removed", path))
			}
			continue
		}
		if next[at].Name != was.Name {
			breaks = append(breaks, fmt.Sprintf("column %q was renamed to %q", path, next[at].Name))
			path = prefix + next[at].Name
		}
		found := evolveField(was, &next[at], path)
		if !was.Covering {
			breaks = append(breaks, found...)
		}
	}
	return breaks
}

func evolveField(was Field, is *Field, path string) []string {
	merged, ok := wider(was, *is)
	if !ok && was.Settled.Untyped {
		return nil
	}
	if !ok || (was.Geometry != nil && is.Geometry == nil) {
		return []string{fmt.Sprintf("column %q changed type from %s to %s", path, was.describe(), is.describe())}
	}
	is.Type = merged
	is.Settled = is.Settled.After(was.Settled)
	is.Settled.Untyped = is.Settled.Untyped && was.Settled.Untyped
	if was.Geometry != nil {
		return evolveGeometry(was.Geometry, is.Geometry, path)
	}
	return evolve(was.Children, is.Children, path+".")
}

func evolveGeometry(was, is *Geometry, path string) (breaks []string) {
	if !was.CRS.Equal(is.CRS) {
		to := is.CRS.String()
		if to == was.CRS.String() {
			to = "another of that name"
		}
		breaks = append(breaks, fmt.Sprintf("the CRS of column %q changed from %s to %s", path, was.CRS, to))
	}
	if len(is.Types) == 0 {
		is.Types = was.Types
	}
	// A reader who handled every old type is not hurt when one of them goes.
	isNew := func(t string) bool { return !slices.Contains(was.Types, t) }
	if len(was.Types) > 0 && slices.ContainsFunc(is.Types, isNew) {
		breaks = append(breaks, fmt.Sprintf("the geometry type of column %q changed from %s to %s",
			path, strings.Join(was.Types, ", "), strings.Join(is.Types, ", ")))
	}
	return breaks
}
