package publish

import (
	"cmp"
	"context"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/collection/derive"
)

// measure makes the files of the incremental assets, and counts what became of the features.
func (p *Plan) measure(ctx context.Context) error {
	major := p.version.Breaking || p.Options.Bump == backend.BumpMajor
	if err := p.drafts.Store(ctx, major); err != nil {
		return err
	}
	p.notes.Features = p.drafts.Features(p.Base.Assets, p.made.Assets)
	if p.Previous == nil {
		p.notes.Features = &backend.Features{Added: p.version.Rows}
	}
	if p.notes.Features == nil && !p.Base.Python && !p.ws.Rehearsing() {
		p.compareFeatures(ctx)
	}
	if len(p.fields) == 0 && len(p.Base.Fields) == 0 {
		p.notes.Features = nil
	}
	return ctx.Err()
}

// compareFeatures counts by reading both versions. A version is worth more than its counts, so a
// failure here only leaves them out.
func (p *Plan) compareFeatures(ctx context.Context) {
	const missing = "the notes of %s have no feature counts"
	carried := p.made.Assets.TableKeys()
	for file := range p.Base.Assets.TableKeys() {
		if carried[file] {
			continue
		}
		if _, err := p.Head.Table.Files.Stat(ctx, file); err != nil { // It is not worth a download.
			p.job.Notef(missing+", because the data of %s is not in this catalog", p.version.Number, p.Previous.Number)
			return
		}
	}
	found, err := derive.Compare(ctx, p.ws, p.current, p.next, p.job.key())
	if err != nil {
		if ctx.Err() == nil {
			p.job.Notef(missing+": %v", p.version.Number, err)
		}
		return
	}
	p.notes.Features = &found.Features
	if keys := found.To.Keys; keys.Duplicates+keys.Nulls > 0 {
		p.job.Notef("the key of %s repeats or is null in %s, which its feature counts match by content",
			p.job.ID, words.Count(keys.DuplicateRows+keys.Nulls, "row"))
	}
}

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
