package mirror

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/scrub"
	"portolan/internal/remote/store"
)

// oldMetadataFiles stay beside the current one, for readers who are under way.
const oldMetadataFiles = 3

// sweep deletes what Portolan wrote and no longer needs. It first makes sure that
// no other publisher has moved on, because then what is needed is not known here.
func (u *upload) sweep(ctx context.Context, table *placedTable) error {
	if err := u.guard.check(ctx); err != nil {
		return err
	}
	wanted := u.currentNames()
	unwanted := func(key, source string) bool { return isCurrentFile(source) && !wanted[key] }
	if err := u.tracker.Sweep(ctx, unwanted); err != nil {
		return err
	}
	u.sweepUnfinished(ctx)
	if err := u.sweepHinted(ctx, table); err != nil {
		return err
	}
	if err := u.sweepTable(ctx, table); err != nil {
		return err
	}
	// Only now may the next upload take this one to have finished.
	u.tracker.Note(inTable(table.metadataKey), tableSource, int64(len(table.TableMetadata)))
	return u.scrub(ctx, table.needed != nil)
}

// sweepTable deletes metadata files, then manifests, then data.
func (u *upload) sweepTable(ctx context.Context, t *placedTable) error {
	known := u.source.Ledger.BySnapshot()
	sweep := func(unwanted func(key string) bool) error {
		return u.tracker.Sweep(ctx, func(key, source string) bool {
			uploader := claimantOf(source) // A catalog that is ahead of this one may be about to use its claims.
			key, inside := strings.CutPrefix(key, inTable(""))
			ours := uploader == 0 || known[uploader].Version != "" || u.source.Abandoned(uploader)
			return inside && !isHinted(source) && (ours || u.opts.Force) && unwanted(key)
		})
	}
	isMetadata := func(key string) bool { return strings.HasSuffix(key, metadataSuffix) }
	recent := slices.DeleteFunc(u.tracker.Owned(), func(key string) bool {
		return !strings.HasSuffix(key, u.metadataEnding())
	})
	recent = append(recent[max(0, len(recent)-oldMetadataFiles-1):], inTable(t.metadataKey))
	outdated := func(key string) bool { return isMetadata(key) && !slices.Contains(recent, inTable(key)) }
	if err := sweep(outdated); err != nil || t.needed == nil {
		return err
	}
	for _, dir := range []string{"metadata/", "data/"} {
		unneeded := func(key string) bool { return strings.HasPrefix(key, dir) && !isMetadata(key) && !t.needed[key] }
		if err := sweep(unneeded); err != nil {
			return err
		}
	}
	return nil
}

// scrub takes what is left of purged versions out of the files that stay. Unless all is
// true it takes only the new files, which a later check would otherwise find out of date.
func (u *upload) scrub(ctx context.Context, all bool) error {
	purged := u.source.Marks.Purged()
	if len(u.source.Marks.Purges()) == 0 {
		return nil
	}
	var keys []string
	for _, key := range u.tracker.Owned() {
		_, old := u.tracker.Present[key]
		name, inside := strings.CutPrefix(key, inTable(""))
		if inside && (!old || (all && u.tracker.Source(key) == tableSource)) {
			keys = append(keys, name)
		}
	}
	return scrub.Table(ctx, store.Sub(u.folder, layout.IcebergDir), keys, purged)
}

// sweepUnfinished deletes what a killed upload left in a folder, once it is plain
// that nobody is still writing it, or at once if it may hold what has since been purged.
func (u *upload) sweepUnfinished(ctx context.Context) {
	cutoff := time.Now().Add(-10 * time.Minute)
	for _, mark := range u.source.Marks {
		at := time.UnixMilli(mark.At + 1)
		if mark.Action == ledger.Purge && at.After(cutoff) {
			cutoff = at
		}
	}
	folder, local := u.Store.(store.Folder)
	for key := range u.tracker.Present {
		if !local || !durable.IsTemporary(key) {
			continue
		}
		info, err := os.Stat(folder.Join(u.id.Href(key)))
		if err == nil && info.ModTime().Before(cutoff) {
			store.DeleteAll(ctx, u.folder, []string{key})
		}
	}
}
