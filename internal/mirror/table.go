package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/digest"
	"portolan/internal/layout"
	"portolan/internal/ledger"
	"portolan/internal/mediatype"
	"portolan/internal/relocate"
	"portolan/internal/site"
	"portolan/internal/store"
)

const (
	filesAtOnce = 4

	metadataSuffix = ".metadata.json"
	hintKey        = "metadata/version-hint.text"

	// oldMetadataFiles stay beside the current one, for readers who are under way.
	oldMetadataFiles = 3

	tableSource = "table"
)

// placedTable is a table as it is on the remote.
type placedTable struct {
	site.Placement
	metadataKey string
	needed      map[string]bool // keys in the table's folder; nil unless all versions were checked
}

func inTable(key string) string { return layout.IcebergDir + "/" + key }

func (u *upload) tableLocation() string {
	dir := u.id.Href(layout.IcebergDir)
	if strings.HasPrefix(u.base, "http") { // engines use a web address as it is written
		dir = (&url.URL{Path: dir}).EscapedPath()
	}
	return u.base + "/" + dir
}

// metadataKey names the metadata by what it says, so that every catalog with this
// history agrees on it. The count in front grows with each change.
func (u *upload) metadataKey() string {
	state, _ := json.Marshal([]any{u.source.Ledger, u.source.Rollbacks, u.source.Current.SnapshotID}) // strings and numbers
	pruned := slices.DeleteFunc(slices.Clone(u.source.Ledger), ledger.Entry.Kept)
	return fmt.Sprintf("metadata/%05d-%s%s", len(u.source.Ledger)+len(u.source.Rollbacks)+len(pruned), digest.Bytes(state)[:16], u.metadataEnding())
}

func (u *upload) metadataEnding() string {
	return "-" + digest.Bytes([]byte(u.tableLocation()))[:8] + metadataSuffix
}

// mustCheckAll reports whether the versions that the remote lists cannot be taken
// to be whole there. Checking them reads every version's manifests.
func (u *upload) mustCheckAll(c Comparison) bool {
	if u.opts.Thorough || u.theirs == nil || !strings.HasSuffix(u.theirs.MetadataHref, u.metadataEnding()) {
		return true
	}
	pruned := slices.DeleteFunc(slices.Clone(u.source.Ledger), ledger.Entry.Kept)
	finished := u.tracker.Owns(strings.TrimPrefix(u.theirs.MetadataHref, u.id.Href("")))
	return !finished || len(pruned) != len(u.theirs.Removed) || len(c.prunedThere) > 0 ||
		slices.ContainsFunc(u.tracker.Owned(), func(key string) bool { return !u.whole[key] })
}

func (u *upload) putTable(ctx context.Context, c Comparison) (*placedTable, error) {
	all, there, ours := u.mustCheckAll(c), HistoryOf(u.theirs).Ledger.BySnapshot(), u.source.Ledger.BySnapshot()
	needs, err := u.source.Needs(ctx, func(snapshot int64) bool { return ours[snapshot].Kept() && (all || !there[snapshot].Kept()) })
	if err != nil {
		return nil, err
	}
	folder := store.Sub(u.folder, layout.IcebergDir)
	job := relocate.Job{From: u.source.Files, To: folder, NewLocation: u.tableLocation(), Present: map[string]int64{}, Recheck: all, Public: true}
	for key, size := range u.tracker.Present {
		if name, inside := strings.CutPrefix(key, inTable("")); inside && u.whole[key] {
			job.Present[name] = size
		}
	}
	if err := CopyFiles(ctx, u.source.Files, folder, needs, job.Present, u.progress); err != nil {
		return nil, err
	}
	t := &placedTable{metadataKey: u.metadataKey()}
	if t.TableMetadata, err = u.putMetadata(ctx, &job, t.metadataKey); err != nil {
		return nil, err
	}
	needed := map[string]bool{t.metadataKey: true}
	for key, need := range needs {
		if need.Manifest {
			key = relocate.Key(key, job.NewLocation)
		}
		needed[key] = true
	}
	for key := range needed {
		u.tracker.Note(inTable(key), tableSource, job.Present[key])
	}
	if all {
		t.needed = needed
	}
	local := u.source.Current.Table.Iceberg
	t.TableDir, t.Iceberg = u.id.Href(layout.IcebergDir), &backend.IcebergTable{
		CatalogType: "static", ID: local.ID, FormatVersion: local.FormatVersion, PartitionSpec: local.PartitionSpec,
		Location: job.NewLocation, MetadataLocation: job.NewLocation + "/" + t.metadataKey,
	}
	return t, u.putSettings(ctx, folder)
}

// CopyFiles copies the needed files, other than manifests, that are not present,
// and adds their sizes to present.
func CopyFiles(ctx context.Context, from, to store.Store, needs map[string]Need, present map[string]int64, progress func(backend.Progress)) error {
	var files []store.File
	for _, key := range slices.Sorted(maps.Keys(needs)) {
		file := needs[key].File
		if size, there := present[key]; needs[key].Manifest || (there && (file.Size < 0 || size == file.Size)) {
			continue
		}
		if file.Size < 0 {
			info, err := from.Stat(ctx, key)
			if err != nil {
				return err
			}
			file.Size = info.Size
		}
		files, present[key] = append(files, file), file.Size
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for _, file := range files {
		group.Go(func() error {
			return store.Copy(ctx, from, file, to, file.Key, store.PutOptions{ContentType: mediatype.Of(file.Key), Immutable: true},
				func(done int64) { progress(backend.Progress{Name: path.Base(file.Key), Done: done, Total: file.Size}) })
		})
	}
	return group.Wait()
}

// putMetadata writes the manifests and the metadata file, and returns that file.
func (u *upload) putMetadata(ctx context.Context, job *relocate.Job, key string) ([]byte, error) {
	data, err := u.source.Metadata()
	if err != nil {
		return nil, err
	}
	if data, err = job.Metadata(ctx, data); err != nil {
		return nil, err
	}
	if _, there := job.Present[key]; there { // its times may differ, and it must never change
		return store.Read(ctx, job.To, key)
	}
	opts := store.PutOptions{ContentType: mediatype.JSON, Immutable: true}
	if _, damaged := u.tracker.Present[inTable(key)]; !damaged {
		opts.Expect = new("")
	}
	job.Present[key] = int64(len(data))
	return data, store.Write(ctx, job.To, key, data, opts)
}

// putHint lets engines find the current metadata from the table's location alone.
func (u *upload) putHint(ctx context.Context, t *placedTable) error {
	return store.WriteIfChanged(ctx, u.folder, inTable(hintKey), []byte(strings.TrimSuffix(path.Base(t.metadataKey), metadataSuffix)))
}

// sweepTable deletes metadata files, then manifests, then data.
func (u *upload) sweepTable(ctx context.Context, t *placedTable) error {
	isOld := func(key string) bool {
		return strings.HasPrefix(key, inTable("")) && strings.HasSuffix(key, metadataSuffix) && key != inTable(t.metadataKey)
	}
	old := slices.DeleteFunc(u.tracker.Owned(), func(key string) bool { return !isOld(key) })
	recent := old[max(0, len(old)-oldMetadataFiles):]
	if err := u.tracker.Sweep(ctx, func(key, _ string) bool { return isOld(key) && !slices.Contains(recent, key) }); err != nil || t.needed == nil {
		return err
	}
	for _, dir := range []string{"metadata/", "data/"} {
		err := u.tracker.Sweep(ctx, func(key, _ string) bool {
			return strings.HasPrefix(key, inTable(dir)) && !isOld(key) && !t.needed[strings.TrimPrefix(key, inTable(""))]
		})
		if err != nil {
			return err
		}
	}
	return nil
}
