package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/icebergschema"
	"portolan/internal/format/parquetfile"
)

// Clash is a refusal of assets that are each sound, but cannot be in one version.
type Clash struct{ error }

// Change returns the change that takes some assets from a donor, by their main names, and
// leaves the others as start has them. It copies no file. The donor is at the version to take from.
func Change(ctx context.Context, start workspace.Start, donor *state.Head, taken map[string]bool,
) (*publish.Change, error) {
	theirs, err := donor.Record(ctx, donor.Current)
	if err != nil {
		return nil, err
	}
	c := &publish.Change{Start: start, Always: true, Donor: &publish.Donor{Head: donor, Record: theirs}}
	c.Shapes = slices.Concat(start.Base.Shapes, theirs.Shapes)
	c.Selection.Optimize = theirs.Optimize || start.Optimize
	c.Selection.Incremental = theirs.Incremental || start.Incremental
	donated := func(a state.Asset) state.Asset {
		if a.Tabular {
			a.Shape += len(start.Base.Shapes)
		}
		return a
	}
	for _, a := range theirs.Assets {
		if taken[a.MainName()] {
			c.Carried = append(c.Carried, donated(a))
		}
	}
	for _, a := range start.Base.Assets {
		same, _ := theirs.Assets.Find(a.Name)
		if a.Unstored() && same.SHA256 == a.SHA256 { // the Python tool stored none
			a = donated(same)
		}
		if !taken[a.MainName()] && !a.IsPage() {
			c.Carried = append(c.Carried, a)
		}
	}
	slices.SortFunc(c.Carried, state.ByName)
	return c, checkCombined(c)
}

func checkCombined(c *publish.Change) error {
	for i, a := range c.Carried {
		if i > 0 && c.Carried[i-1].Name == a.Name {
			return Clash{errors.New("a file is part of a Shapefile on one side, and stands alone on the other")}
		}
		if a.Unstored() {
			return fault.Errorf(backend.ErrUnsupported, "the Python tool kept no copy of %s, so it cannot be merged; "+
				"publish it first, on the branch that has it", c.Head.ID.Href(a.Name))
		}
	}
	if _, err := c.Names(); err != nil {
		return Clash{err}
	}
	if _, err := c.Schema(); err != nil {
		return Clash{err}
	}
	return nil
}

// CheckIDs returns a Clash if a taken file's field IDs are not those that the table will have,
// because its columns would then read as others.
func CheckIDs(c *publish.Change, taken map[string]bool) error {
	fields, err := c.Schema()
	if err != nil {
		return err
	}
	columns.Evolve(c.AfterFields, fields)
	c.Head.Fields.Clone().Assign(fields)
	donor := c.Donor.Head
	merged := parquetfile.Bind(fields)
	written := parquetfile.Bind(icebergschema.Fields(donor.SchemaOf(donor.Current).Fields()))

	checked := map[int]bool{}
	for _, a := range c.Carried {
		if !a.Tabular || !taken[a.Name] || checked[a.Shape] {
			continue
		}
		checked[a.Shape] = true
		for path := range parquetfile.Bind(c.Shapes[a.Shape]) {
			if merged[path].ID != written[path].ID {
				return Clash{fmt.Errorf("column %q of %s has another field ID on each side, so publish that file again "+
					"on this one", merged[path].Name, a.Name)}
			}
		}
	}
	return nil
}
