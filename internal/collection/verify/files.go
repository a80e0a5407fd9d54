package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/deletes"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/state"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/store"
)

// expected is what a stored file should be.
type expected struct {
	store.File
	rows     int64 // It is negative unless the file is Parquet.
	versions []string
}

const (
	unknown     = -1 // It stands for a size or a count.
	missingFile = "it is missing"
)

// expect notes that a version needs a file, and returns all that is expected of that.
func (a *audit) expect(f store.File, rows int64, version string) *expected {
	if a.stored[f.Key] == nil {
		a.stored[f.Key] = &expected{File: f, rows: unknown}
	}
	e := a.stored[f.Key]
	e.rows = max(e.rows, rows)
	n := len(e.versions)
	if n == 0 || e.versions[n-1] != version {
		e.versions = append(e.versions, version)
	}
	return e
}

// checkVersions checks each kept version of the heads once.
func (a *audit) checkVersions(ctx context.Context, heads []*state.Head) error {
	seen := map[int64]bool{}
	for _, h := range heads {
		unseen := slices.DeleteFunc(h.Ledger.Kept(), func(entry ledger.Entry) bool { return seen[entry.Snapshot] })
		read := func(entry ledger.Entry) (*state.Record, error) { return h.Record(ctx, h.Snapshots[entry.Snapshot]) }
		err := state.ReadAhead(ctx, unseen, read, func(entry ledger.Entry, r *state.Record, unread error) error {
			seen[entry.Snapshot] = true
			v := version{audit: a, head: h, number: entry.Version, snapshot: h.Snapshots[entry.Snapshot]}
			err := v.check(ctx, r, unread)
			if isDamage(err) {
				a.report(finding{Problem: backend.Problem{
					File: h.Table.MetadataLocation, Message: err.Error(), Versions: []string{entry.Version},
				}})
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// version is one version under audit.
type version struct {
	*audit
	head     *state.Head
	number   string
	snapshot *table.Snapshot
}

// wrong reports a fault in a file of the version's metadata.
func (v version) wrong(key, format string, args ...any) {
	files := v.head.Table.Files
	message := fmt.Sprintf(format, args...)
	problem := backend.Problem{File: files.Location(key), Message: message, Versions: []string{v.number}}
	v.report(finding{problem, files, store.File{Key: key, Size: unknown}})
}

// reportUnreadable reports an error that names a file which cannot be read, and returns any other.
func (v version) reportUnreadable(err error) error {
	unread, ok := errors.AsType[*state.UnreadableError](err)
	if !ok {
		return err
	}
	v.wrong(unread.Key, "it cannot be read: %v", unread.Cause)
	return nil
}

// check compares a version's record, manifests and summary, and notes its files. unread is
// the error of reading the record.
func (v version) check(ctx context.Context, r *state.Record, unread error) error {
	v.checked++
	inline, inlineErr := v.head.InlineAssets(v.snapshot)
	if unread != nil {
		if err := v.reportUnreadable(unread); err != nil {
			return err
		}
		r = &state.Record{Assets: inline} // The summary may still have them.
	}
	comparable := unread == nil && !r.Python

	want := map[string]int64{}
	for _, asset := range r.Assets {
		for _, f := range asset.Files() {
			v.expect(f, unknown, v.number)
		}
		for _, f := range asset.DataFiles() {
			want[f.Key] = f.Rows
			v.expect(state.StoreFile(f.File), f.Rows, v.number)
		}
	}
	same := func(a, b state.Asset) bool { return a.Name == b.Name && a.Brief == b.Brief }
	if comparable && (inlineErr != nil || (inline != nil && !slices.EqualFunc(inline, r.Assets, same))) {
		v.wrong(state.RecordKey(v.snapshot), "its assets are not those in the table's metadata")
	}

	listed, rows, deleted, err := v.checkManifests(ctx)
	if err != nil {
		return v.reportUnreadable(err)
	}
	counted := strconv.FormatInt(rows, 10)
	summarised := state.Summary(v.snapshot).Get(state.TotalRecordsKey, counted)
	if (comparable && !maps.Equal(listed, want)) || (summarised != counted && !r.Rewritten) {
		list, _ := v.head.Key(v.snapshot.ManifestList)
		v.wrong(list, "its manifests have %s in %s, which are not those of the version's assets",
			words.Count(rows, "row"), words.Count(len(listed), "file"))
	}
	if !comparable {
		return nil
	}
	return v.checkDeletes(ctx, r, deleted)
}

// checkManifests returns the rows of each data file that the version's manifests list, and the keys
// of its files of deletes.
func (v version) checkManifests(ctx context.Context) (files map[string]int64, rows int64, deleted []string, err error) {
	v.checked++
	manifests, err := v.head.Manifests(ctx, v.snapshot)
	if err != nil {
		return nil, 0, nil, err
	}
	files = map[string]int64{}
	before := v.manifests
	v.manifests = map[string][]iceberg.ManifestEntry{}
	for _, manifest := range manifests {
		key, _ := v.head.Key(manifest.FilePath())
		live, known := before[key]
		if !known {
			live, err = v.head.Entries(ctx, v.snapshot, manifest)
		}
		if err != nil {
			return nil, 0, nil, err
		}
		v.expect(store.File{Key: key, Size: manifest.Length()}, unknown, v.number)
		v.manifests[key] = live
		for _, e := range live {
			f := e.DataFile()
			data, _ := v.head.Key(f.FilePath())
			if f.ContentType() == iceberg.EntryContentData {
				files[data] = f.Count()
				rows += f.Count()
			} else {
				deleted = append(deleted, data)
			}
			recorded := v.expect(store.File{Key: data, Size: f.FileSizeBytes()}, f.Count(), v.number)
			if recorded.Size != f.FileSizeBytes() {
				v.wrong(key, "it gives %s another size than the version's record does", data)
			}
		}
	}
	return files, rows, deleted, nil
}

// checkDeletes compares what engines are told to delete with the rows that the record counts as dead.
func (v version) checkDeletes(ctx context.Context, r *state.Record, keys []string) error {
	want, err := increment.Deleted(ctx, v.ws, v.head, r)
	if isDamage(err) { // The file that lists the dead rows is checked with the others.
		return nil
	}
	if err != nil {
		return err
	}
	if len(keys) != min(len(want), 1) {
		list, _ := v.head.Key(v.snapshot.ManifestList)
		v.wrong(list, "its manifests have %s of deleted rows", words.Count(len(keys), "file"))
		return nil
	}
	for _, key := range keys {
		data, err := store.ReadOptional(ctx, v.head.Table.Files, key)
		if err != nil {
			return err
		}
		got, _ := deletes.Decode(ctx, data) // One that cannot be read deletes nothing.
		if data != nil && !maps.EqualFunc(got, want, func(a, b *roaring.Bitmap) bool { return a.Equals(b) }) {
			v.wrong(key, "it does not delete the rows that have left the version")
		}
	}
	return nil
}

func (a *audit) checkFile(ctx context.Context, files store.Store, f *expected) error {
	message, err := faultOf(ctx, files, f)
	if err != nil {
		return err
	}
	unfetched := message == missingFile && a.remote == nil && a.ws.Lazy() && state.IsData(f.Key)
	if message != "" && !unfetched {
		copyable := f.File
		if !state.IsData(f.Key) {
			copyable.Size = unknown
		}
		problem := backend.Problem{File: files.Location(f.Key), Message: message, Versions: f.versions}
		a.report(finding{problem, files, copyable})
	}
	a.guard.Lock()
	defer a.guard.Unlock()
	if unfetched {
		a.unfetched = true
	} else {
		a.checked++
	}
	return nil
}

// faultOf returns what is wrong with a file, or "".
func faultOf(ctx context.Context, files store.Store, f *expected) (string, error) {
	info, err := files.Stat(ctx, f.Key)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return missingFile, nil
	case err != nil:
		return "", err
	case info.Size != f.Size:
		return fmt.Sprintf("it has %d bytes, and %d were stored", info.Size, f.Size), nil
	case f.SHA256 != "":
		err = store.Verify(ctx, files, f.File)
	}
	if errors.Is(err, backend.ErrDamaged) {
		return "it does not have the SHA-256 that was stored", nil
	}
	if err != nil || f.rows < 0 {
		return "", err
	}

	footer, err := parquetfile.Inspect(store.ReaderAt(ctx, files, f.Key), f.Size)
	switch {
	case errors.Is(err, backend.ErrInvalid):
		return err.Error(), nil
	case errors.Is(err, backend.ErrUnsupported): // It is an engine's file.
		return "", nil
	case err == nil && footer.Rows() != f.rows:
		return fmt.Sprintf("it has %s, and the table counts %d", words.Count(footer.Rows(), "row"), f.rows), nil
	}
	return "", err
}
