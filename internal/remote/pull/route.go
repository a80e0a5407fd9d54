package pull

import (
	"context"
	"maps"
	"slices"

	"portolan/internal/review/rowset"
	"portolan/internal/site/versionsfile"
)

// route is a way from a local file's rows to the wanted ones. It undoes the steps since what the two
// have in common, as after a rollback, and then takes the steps from there.
type route struct {
	local   *localRows
	forward []*rowset.Step
	brings  []rowset.File // These have rows to add.
	takes   []rowset.File // These have rows to remove, beside those that the forward steps list.
}

func (r *route) files() []rowset.File {
	files := slices.Concat(r.brings, r.takes)
	for _, step := range r.forward {
		files = append(files, step.Gone)
	}
	return files
}

func (r *route) size() (size int64) {
	for _, f := range r.files() {
		size += f.Size
	}
	return size
}

func (r *route) take(step *rowset.Step) {
	r.forward = append(r.forward, step)
	if step.Added != nil {
		r.brings = append(r.brings, step.Added.File)
	}
}

// undo reports whether the step can be undone.
func (r *route) undo(step *rowset.Step) bool {
	if step.Added != nil {
		r.takes = append(r.takes, step.Added.File)
	}
	if step.Removed != nil {
		r.brings = append(r.brings, step.Removed.File)
	}
	return step.Removed != nil || step.GoneRows == 0
}

// findRoute returns nil if there is none, or if the whole is cheaper. had is the version of the last pull.
//
// It goes back through the versions, newest first, and moves whichever end of the route has the rows of
// the version in hand one step back, until the two ends meet.
func (t transfer) findRoute(ctx context.Context, entry versionsfile.Entry, f file, local *localRows, had string,
) (*route, error) {
	r := &route{local: local}
	wanted, there := f.Rows, local.lockedFile.Rows
	isEnd := func(e versionsfile.Entry) bool { return e.SnapshotID == entry.SnapshotID || e.Version == had }
	started := false
	for _, e := range slices.Backward(t.doc.Versions) {
		started = started || isEnd(e)
		if wanted == there || r.size() >= f.set.Size() {
			break
		}
		if !started || !e.Incremental {
			continue
		}
		assets, err := versionsfile.FetchAssets(ctx, t.remote, e)
		if err != nil { // The version may just have been pruned.
			return nil, ctx.Err()
		}
		for _, name := range slices.Sorted(maps.Keys(assets)) {
			a := assets[name]
			if a.Set == nil || wanted == there || (a.SHA256 != wanted && a.SHA256 != there) {
				continue
			}
			if checkSet(a.Set) != nil || a.Set.Step == nil {
				return nil, nil
			}
			if a.SHA256 == wanted {
				r.take(a.Set.Step)
				wanted = a.Set.Step.From
			} else if r.undo(a.Set.Step) {
				there = a.Set.Step.From
			} else {
				return nil, nil
			}
		}
	}
	if wanted != there || (r.size() > 0 && r.size() >= f.set.Size()) {
		return nil, nil
	}
	return r, nil
}
