package mirror

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/bounded"
	"portolan/internal/base/digest"
	"portolan/internal/base/gz"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/relocate"
	"portolan/internal/remote/store"
	"portolan/internal/site"
)

const (
	metadataSuffix = ".metadata.json"
	packedSuffix   = ".gz" + metadataSuffix // Engines know a packed metadata file by this ending.

	// The tracker's sources for the table's files. One that is only claimed has the
	// current snapshot of the catalog that is uploading it.
	tableSource   = "table"
	claimedSource = "claimed by %d"
)

// placedTable is a table as it is on the remote.
type placedTable struct {
	site.Placement
	metadataKey string
	forEngines  []byte          // This is the metadata, without what only Portolan reads.
	hint        int             // This is the number of the copy that version-hint.text names.
	needed      map[string]bool // It has keys of data and manifests. It is nil unless all versions were checked.
}

func inTable(key string) string { return layout.IcebergDir + "/" + key }

// folderLocation returns the location of the collection's folder, as readers know it.
func (u *upload) folderLocation() string {
	dir := string(u.id)
	if strings.HasPrefix(u.Base, "http") { // Engines use a web address as it is written.
		dir = (&url.URL{Path: dir}).EscapedPath()
	}
	return u.Base + "/" + dir
}

func (u *upload) tableLocation() string { return u.folderLocation() + "/" + layout.IcebergDir }

// metadataKey names the metadata by what it says, so that every catalog with this
// history agrees on it. The count in front grows with each change.
func (u *upload) metadataKey() string {
	facts := []any{u.source.Ledger, u.source.Rollbacks, u.source.Current.SnapshotID}
	if len(u.source.Marks) > 0 {
		facts = append(facts, u.source.Marks)
	}
	state, _ := json.Marshal(facts) // strings and numbers
	return fmt.Sprintf("metadata/%05d-%s%s", u.changes(), digest.Bytes(state)[:16], u.metadataEnding())
}

func (u *upload) pruned() int {
	return len(slices.DeleteFunc(slices.Clone(u.source.Ledger), ledger.Entry.Kept))
}

// changes counts all that has happened to the collection.
func (u *upload) changes() int {
	return len(u.source.Ledger) + len(u.source.Rollbacks) + len(u.source.Marks) + u.pruned()
}

// metadataEnding ends the names of the metadata files that may stay on the remote. A purge changes the ending
// of packed ones, so that those from before it are deleted: they could not be scrubbed and keep their length.
func (u *upload) metadataEnding() string {
	if u.source.HasLongHistory() {
		return "-" + digest.Bytes(fmt.Append(nil, u.tableLocation(), " ", u.purges()))[:8] + packedSuffix
	}
	return "-" + digest.Bytes([]byte(u.tableLocation()))[:8] + metadataSuffix
}

// purges counts the versions that were purged, and the times that features were taken out of files.
func (u *upload) purges() int { return len(u.source.Marks.Purged()) + u.source.Marks.Erasures() }

// mustCheckAll reports whether the versions that the remote lists cannot be taken
// to be whole there. Checking them reads every version's manifests.
func (u *upload) mustCheckAll(c Comparison) bool {
	if u.opts.Thorough || u.theirs == nil || !strings.HasSuffix(u.theirs.MetadataHref, u.metadataEnding()) {
		return true
	}
	finished := u.tracker.Source(strings.TrimPrefix(u.theirs.MetadataHref, u.id.Href(""))) == tableSource
	if !finished || u.pruned() != len(u.theirs.Removed) || len(c.prunedThere) > 0 || c.purgedHere {
		return true
	}
	return slices.ContainsFunc(u.tracker.Owned(), func(key string) bool {
		return !u.whole[key] || u.source.Abandoned(claimantOf(u.tracker.Source(key)))
	})
}

// putTable writes the table's data, then its manifests, and then its metadata.
func (u *upload) putTable(ctx context.Context, c Comparison) (*placedTable, error) {
	all := u.mustCheckAll(c)
	there := HistoryOf(u.theirs).Ledger.BySnapshot()
	ours := u.source.Ledger.BySnapshot()
	needs, err := u.source.Needs(ctx, func(snapshot int64) bool {
		return ours[snapshot].Kept() && (all || !there[snapshot].Kept())
	})
	if err != nil {
		return nil, err
	}
	job := &relocate.Job{
		From: u.source.Files, To: store.Sub(u.folder, layout.IcebergDir), NewLocation: u.tableLocation(),
		Present: u.wholeInTable(), Recheck: all, Public: true,
	}
	if c.erasedHere {
		relocate.ForgetReplaceable(job.Present)
	}
	t := &placedTable{metadataKey: u.metadataKey()}
	t.hint = u.claimHint(t.metadataKey)
	needed := keysThere(needs, job.NewLocation)
	if all {
		t.needed = needed
		if err := u.claimUntracked(ctx, c, t); err != nil {
			return nil, err
		}
	}
	if err := u.claim(ctx, append(slices.Collect(maps.Keys(needed)), t.metadataKey)); err != nil {
		return nil, err
	}
	if err := relocate.CopyFiles(ctx, job.From, job.To, needs, job.Present, u.Progress); err != nil {
		return nil, err
	}
	err = u.placeMetadata(ctx, job, t)
	if errors.Is(err, errGarbled) {
		delete(job.Present, t.metadataKey)
		err = u.placeMetadata(ctx, job, t)
	}
	if err != nil {
		return nil, err
	}
	for key := range needed { // The metadata file stays a claim until the sweep is done.
		u.tracker.Note(inTable(key), tableSource, job.Present[key])
	}
	return t, nil
}

// keysThere returns the keys that the needed files have in the remote's table, which is at a location.
func keysThere(needs map[string]Need, location string) map[string]bool {
	keys := map[string]bool{}
	for key, need := range needs {
		if !need.Manifest {
			keys[key] = true
		} else if !relocate.IsPrivate(key) {
			keys[relocate.Key(key, location)] = true
		}
	}
	return keys
}

// wholeInTable returns the sizes of the sound files in the table's folder, by their keys there.
func (u *upload) wholeInTable() map[string]int64 {
	sizes := map[string]int64{}
	for key, size := range u.tracker.Present {
		name, inside := strings.CutPrefix(key, inTable(""))
		if inside && u.whole[key] {
			sizes[name] = size
		}
	}
	return sizes
}

// errGarbled is for a metadata file that has the length that was written, but cannot be read.
var errGarbled = errors.New("it is not Iceberg metadata")

// placeMetadata writes the table's metadata if that is not there, and fills in what the file says.
func (u *upload) placeMetadata(ctx context.Context, job *relocate.Job, t *placedTable) error {
	file, err := u.putMetadata(ctx, job, t.metadataKey)
	if err != nil {
		return err
	}
	at := u.folder.Location(inTable(t.metadataKey))
	doc, err := decodeMetadata(file, at)
	if err != nil {
		return fmt.Errorf("%s: %w: %w", at, errGarbled, err)
	}
	local := u.source.Current.Table.Iceberg
	t.Placement = site.Placement{
		TableDir: u.id.Href(layout.IcebergDir), TableMetadata: file,
		Folder: u.folderLocation(), ManifestLists: map[int64]string{},
		Iceberg: &backend.IcebergTable{
			CatalogType: "static", ID: local.ID, FormatVersion: local.FormatVersion, PartitionSpec: local.PartitionSpec,
			Location: u.tableLocation(), MetadataLocation: u.tableLocation() + "/" + t.metadataKey,
		},
	}
	t.TableLocation, _ = doc["location"].(string)
	for _, snapshot := range doc.snapshots() {
		t.ManifestLists[integerOf(snapshot["snapshot-id"])], _ = snapshot["manifest-list"].(string)
	}
	doc.setTimeline(u.source) // An earlier release may have written the file.
	doc.keepForEngines()
	if u.source.HasLongHistory() {
		doc.bareOldSnapshots()
	}
	t.forEngines, err = json.Marshal(doc)
	return err
}

// claimantOf returns the snapshot in a source that is a claim, or zero.
func claimantOf(source string) (snapshot int64) {
	if strings.HasPrefix(source, "claimed") {
		_, _ = fmt.Sscanf(source, claimedSource, &snapshot)
	}
	return snapshot
}

// claim lists files before they are written. If the upload is cut short and their
// version is then pruned, they are still known to be Portolan's to delete.
func (u *upload) claim(ctx context.Context, keys []string) error {
	if u.source.HasLongHistory() {
		u.tracker.Split()
	}
	for _, key := range keys {
		if !u.tracker.Owns(inTable(key)) {
			u.tracker.Claim(inTable(key), fmt.Sprintf(claimedSource, u.source.Current.SnapshotID), -1)
		}
	}
	return u.tracker.SaveClaims(ctx)
}

// putMetadata writes the manifests and the metadata file, and returns that file.
func (u *upload) putMetadata(ctx context.Context, job *relocate.Job, key string) ([]byte, error) {
	data, err := u.source.Metadata()
	if err != nil {
		return nil, err
	}
	data, err = job.Metadata(ctx, data)
	if err != nil {
		return nil, err
	}
	_, there := job.Present[key]
	if there { // Its times may differ, and it must never change.
		return store.Read(ctx, job.To, key)
	}
	doc, err := decodeMetadata(data, key)
	if err != nil {
		return nil, err
	}
	doc.setTimeline(u.source)
	data, err = json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	opts := store.PutOptions{ContentType: mediatype.JSON, Immutable: true}
	if strings.HasSuffix(key, packedSuffix) {
		if err := bounded.CheckDocument(data, job.To.Location(key)); err != nil {
			return nil, err
		}
		data, opts.ContentType = gz.Pack(data, gzip.DefaultCompression), mediatype.Of(".gz")
	}
	if !u.tracker.Has(inTable(key)) { // One that is there is damaged, and is replaced.
		opts.Expect = new("")
	}
	job.Present[key] = int64(len(data))
	return data, store.Write(ctx, job.To, key, data, opts)
}
