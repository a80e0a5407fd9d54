package derive

import (
	"context"
	"fmt"
	"slices"

	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/format/parquetfile"
	"portolan/internal/site/webmap"
)

// This file splits the sample of a large incremental asset in two. The sample of its checkpoint stays
// the same from night to night, and each version adds only what has come and gone since.

// checkpointed returns the asset whose sample is split, if a version has just one with rows.
func (v *viewer) checkpointed(r *state.Record) (a state.Asset, found bool) {
	tabular := slices.DeleteFunc(slices.Clone(r.Assets), func(a state.Asset) bool { return !a.Tabular })
	if len(tabular) != 1 || v.h.Marks.Unerased() || webmap.PreviewRows(r.Rows()) == r.Rows() {
		return a, false
	}
	a = tabular[0]
	if a.Set == nil || len(a.Set.Pieces) == 0 {
		return a, false
	}
	first := a.Set.Pieces[0]
	later := a.Rows - (first.Rows - first.DeadRows)
	return a, first.Body >= parquetfile.ExcerptedBytes && later*webmap.CheckpointShare <= first.Rows
}

// checkpointSource names the checkpoint and how it is drawn. It is empty if the sample is not split.
func (v *viewer) checkpointSource(ctx context.Context) (string, error) {
	if !v.h.Incremental || v.h.Latest() == nil {
		return "", nil
	}
	r, err := v.ws.Record(ctx, v.h, v.h.Latest())
	if err != nil {
		return "", err
	}
	a, found := v.checkpointed(r)
	if !found {
		return "", nil
	}
	return fmt.Sprint(a.Set.Pieces[0].SHA256, placingOf(r) != nil), nil
}

func (v *viewer) checkpoint(ctx context.Context) ([]byte, error) {
	version, err := v.open(ctx, v.h.Latest().SnapshotID)
	if err != nil {
		return nil, err
	}
	defer version.Close()
	a, _ := v.checkpointed(version.Record)
	p, err := sampleOfAll(ctx, version.Record, v.sources(ctx, version, a)[0])
	if err != nil {
		return nil, err
	}
	return p.JSON()
}

// sampleOfAll samples a piece's rows, dead ones too.
func sampleOfAll(ctx context.Context, r *state.Record, piece webmap.Source) (p webmap.Preview, err error) {
	piece.Dead, piece.DeadRows = nil, 0
	p = webmap.Preview{Fields: r.Fields, Place: placingOf(r), Total: piece.Rows}
	p.Rows, err = webmap.SampleRows(ctx, r.Fields, []webmap.Source{piece}, webmap.PreviewRows(p.Total))
	return p, err
}

func (v *viewer) sinceCheckpoint(ctx context.Context, version *contents.Version, a state.Asset) ([]byte, error) {
	r, pieces := version.Record, v.sources(ctx, version, a)
	earlier, err := sampleOfAll(ctx, r, pieces[0])
	if err != nil {
		return nil, err
	}
	p := webmap.Preview{Fields: r.Fields, Place: earlier.Place, Total: r.Rows(), Checkpoint: &earlier}
	p.Live, err = pieces[0].LiveRows(ctx)
	if err != nil {
		return nil, err
	}
	later := p.Total - pieces[0].Live()
	p.Rows, err = webmap.SampleRows(ctx, r.Fields, pieces[1:], later*int64(len(earlier.Rows))/earlier.Total)
	if err != nil {
		return nil, err
	}
	data, err := p.JSON()
	if err != nil {
		return nil, err
	}
	return webmap.Pack(data)
}
