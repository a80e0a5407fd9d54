package publish

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/intake"
)

// This file is the part of a plan that concerns incremental assets.

// key returns the columns that identify a feature, or nil.
func (j *Job) key() []string {
	if j.Options.Key != nil {
		return j.Options.Key
	}
	return j.Rules.Key
}

// Increments returns the job's work on incremental assets, for a route that makes exports of its own.
func (j *Job) Increments() *increment.Work { return j.increments }

// takeIncrements turns the change's exports into drafts of incremental assets, if the collection has those.
func (p *Plan) takeIncrements(ctx context.Context) (err error) {
	request := increment.Request{
		Workspace: p.ws, Start: p.Start, Input: p.Options.Input, Key: p.job.key(), Notef: p.job.Notef,
	}
	if p.Donor != nil { // A version that is made again keeps its assets as they were stored.
		request.Input.Incremental = nil
	}
	p.drafts, err = p.job.increments.Take(ctx, request, &p.Selection)
	if err != nil {
		return err
	}
	return p.mergeExports(ctx, request)
}

// checkKey refuses a key that is given now, and is not among the version's columns.
func (p *Plan) checkKey() error {
	var names []string
	for _, f := range p.fields {
		names = append(names, f.Name)
	}
	for _, name := range p.job.Options.Key {
		if !slices.Contains(names, name) {
			return fault.Errorf(backend.ErrInvalid, "%s has no column %q to be its key; the nearest that it has: %s",
				p.job.ID, name, cmp.Or(words.Nearest(name, names), "none"))
		}
	}
	return nil
}

// inputs returns all that the version stores.
func (p *Plan) inputs() []*intake.Input { return slices.Concat(p.Fresh, p.drafts.Parts()) }

// bytesStored returns the size of the version's new files. Until they are stored, that leaves out
// the footers that they will get.
func (p *Plan) bytesStored() (size int64) {
	for _, in := range p.inputs() {
		size += cmp.Or(in.Stored.Size, in.Size)
		if in.Converted != nil {
			size += cmp.Or(in.Converted.Stored.Size, in.Converted.Size)
		}
	}
	return size
}

// writeDeletes returns the manifest of the snapshot's position deletes, if it has any.
func (w *snapshotWriter) writeDeletes(ctx context.Context) ([]iceberg.ManifestFile, error) {
	positions, err := increment.Deleted(ctx, w.plan.ws, w.Head, w.record)
	if err != nil || len(positions) == 0 {
		return nil, err
	}
	count := strconv.FormatInt(positions.Count(), 10)
	maps.Copy(w.snapshot.Summary.Properties, iceberg.Properties{
		"added-delete-files": "1", "added-position-delete-files": "1", "total-delete-files": "1",
		"added-position-deletes": count, "total-position-deletes": count,
	})
	writer := increment.DeleteWriter{Head: w.Head, Snapshot: &w.snapshot, Schema: w.schema, Spec: w.spec, Put: w.put}
	manifest, err := writer.Write(ctx, "0", positions)
	return []iceberg.ManifestFile{manifest}, err
}

// adviseIncremental tells, once, the publisher of a large collection that changes little what storing
// only the changes would save.
func (p *Plan) adviseIncremental() {
	const leastRows, mostShare = 10_000, 0.1
	f, rows := p.notes.Features, p.version.Rows
	chosen := p.Selection.Incremental || p.Options.Input.Incremental != nil
	if chosen || f == nil || p.job.key() == nil || rows < leastRows {
		return
	}
	var stored, storedRows int64
	for _, in := range p.Fresh {
		if in.Fields() != nil {
			stored += in.Table().Size
			storedRows += in.Asset().Rows
		}
	}
	share := float64(f.Added+f.Changed) / float64(max(storedRows, 1))
	said := p.ws.Path(layout.Derived + "/" + p.job.ID.Href("advised-incremental.txt"))
	if _, err := os.Stat(said); err == nil || storedRows < leastRows || share > mostShare {
		return
	}
	p.job.Notef("%s stored %s for %s; with --incremental it would have stored about %s", p.version.Number,
		humanize.Bytes(uint64(p.bytesStored())), words.Count(f.Added+f.Changed+f.Removed, "edited feature"),
		humanize.Bytes(uint64(share*float64(stored))))
	_ = durable.Replace(said, nil) // Without it, the advice is only given again.
}
