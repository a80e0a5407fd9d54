package contents

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/internal/collection/state"
	"portolan/internal/review/dataset"
)

// Narrow returns the rows of two versions for a comparison by key. Of an incremental asset, the rows
// that both are known to have are set apart in files of one identity, which a comparison counts and
// does not read. complete says that those files must be readable all the same.
func Narrow(ctx context.Context, from, to *Version, key []string, complete bool,
) (older, newer dataset.Set, err error) {
	older, newer = from.Rows(), to.Rows()
	for _, is := range to.Record.Assets {
		was, _ := from.Record.Assets.Find(is.Name)
		_, draft := to.Unstored[is.Name]
		if draft || !matchesBy(was, key) || !matchesBy(is, key) {
			continue
		}
		var before, after []dataset.File
		if !complete {
			before, after, err = bySteps(ctx, from, to, is.Name)
		}
		if err == nil && before == nil {
			before, after, err = byPieces(ctx, from.Glance([]state.Asset{was}).Files, to.Glance([]state.Asset{is}).Files)
		}
		if err != nil {
			return older, newer, err
		}
		if before != nil {
			isOfAsset := func(f dataset.File) bool { return f.Asset == is.Name }
			older.Files = append(slices.DeleteFunc(older.Files, isOfAsset), before...)
			newer.Files = append(slices.DeleteFunc(newer.Files, isOfAsset), after...)
		}
	}
	return older, newer, nil
}

// matchesBy reports whether an asset is incremental, and its rows were told apart by that key or the
// comparison has none. Another key may repeat among the rows that would be set apart.
func matchesBy(a state.Asset, key []string) bool {
	if a.Set == nil || len(a.Set.Pieces) == 0 {
		return false
	}
	return len(key) == 0 || slices.Equal(a.Set.Pieces[len(a.Set.Pieces)-1].KeyedBy, key)
}

// byPieces splits each piece that both sides have. It returns nil if they have none in common.
func byPieces(ctx context.Context, from, to []dataset.File) (before, after []dataset.File, _ error) {
	before, after = slices.Clone(from), slices.Clone(to)
	for i, was := range from {
		at := slices.IndexFunc(to, func(f dataset.File) bool { return f.Key == was.Key })
		if at < 0 {
			continue
		}
		older, err := was.LiveRows(ctx)
		if err != nil {
			return nil, nil, err
		}
		newer, err := to[at].LiveRows(ctx)
		if err != nil {
			return nil, nil, err
		}
		before[i] = was.Only(roaring.AndNot(older, newer))
		after[at] = to[at].Only(roaring.AndNot(newer, older))
		common := to[at].Only(roaring.And(older, newer))
		common.Identity = "what stays of " + was.Key
		before, after = append(before, common), append(after, common)
	}
	if len(before) == len(from) {
		return nil, nil, nil
	}
	return before, after, nil
}
