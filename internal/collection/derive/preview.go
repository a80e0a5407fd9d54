package derive

import (
	"context"
	"errors"
	"io/fs"
	"strconv"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/rowset"
	"portolan/internal/site"
	"portolan/internal/site/pages"
	"portolan/internal/site/thumbnail"
	"portolan/internal/site/webmap"
)

// viewer reads what the web pages show of a head.
type viewer struct {
	ws      *workspace.Workspace
	h       *state.Head
	entries map[int64]ledger.Entry // This is the head's ledger, by snapshot.
	allowance
}

func sightsOf(ctx context.Context, ws *workspace.Workspace, h *state.Head, entries map[int64]ledger.Entry,
) (site.Sights, error) {
	v := &viewer{ws: ws, h: h, entries: entries}
	source, err := v.checkpointSource(ctx)
	return site.Sights{
		Preview: v.preview, Changes: v.changes, Rasters: v.rasters, Checkpoint: v.checkpoint, CheckpointSource: source,
	}, err
}

// open returns a kept version, which the caller closes.
func (v *viewer) open(ctx context.Context, snapshot int64) (*contents.Version, error) {
	version, err := contents.Of(ctx, v.ws, v.h, v.entries[snapshot])
	if err == nil && version.Unreadable() != nil {
		version.Close()
		return nil, fault.Errorf(fs.ErrNotExist, "%w", version.Unreadable())
	}
	return version, err
}

// isErasing reports whether the files still have features that were purged.
func (v *viewer) isErasing() bool { return len(v.h.Marks.SinceErasure().Bans()) > 0 }

func (v *viewer) isHere(ctx context.Context, key string) bool {
	_, err := v.h.Table.Files.Stat(ctx, key)
	return key == "" || !errors.Is(err, fs.ErrNotExist)
}

func (v *viewer) preview(ctx context.Context) ([]byte, error) {
	if v.isErasing() {
		return webmap.Preview{}.JSON()
	}
	version, err := v.open(ctx, v.h.Latest().SnapshotID)
	if err != nil {
		return nil, err
	}
	defer version.Close()
	r := version.Record
	if r.Rows() == 0 {
		return footprints(r.Assets).JSON()
	}
	a, found := v.checkpointed(r)
	if found {
		return v.sinceCheckpoint(ctx, version, a)
	}
	p := webmap.Preview{Fields: r.Fields, Place: placingOf(r), Total: r.Rows()}
	p.Rows, err = v.sample(ctx, version, webmap.PreviewRows(p.Total))
	if err != nil {
		return nil, err
	}
	return p.JSON()
}

// placingOf returns nil if a version has no geometry, or if its coordinates do not fit its CRS.
func placingOf(r *state.Record) webmap.Placing {
	set := dataset.Set{Fields: r.Fields}
	if r.Extent != nil && set.Place(r.Extent) == nil {
		return nil
	}
	return set.ToLonLat()
}

func (v *viewer) sample(ctx context.Context, version *contents.Version, most int64) ([]webmap.Row, error) {
	var sources []webmap.Source
	for _, a := range version.Record.Assets {
		export, offered := v.ws.Exports.Load(a.Identity())
		if offered && v.ws.Lazy() && a.Size < parquetfile.ExcerptedBytes { // This spares a download.
			sources = append(sources, webmap.Source{File: export.(dataset.File)})
			continue
		}
		sources = append(sources, v.sources(ctx, version, a)...)
	}
	return webmap.SampleRows(ctx, version.Record.Fields, sources, most)
}

// sources returns an asset's stored files.
func (v *viewer) sources(ctx context.Context, version *contents.Version, a state.Asset) (sources []webmap.Source) {
	pieces := a.DataFiles()
	for i, f := range version.Glance([]state.Asset{a}).Files {
		source := webmap.Source{File: f}
		if i < len(pieces) && pieces[i].Body >= parquetfile.ExcerptedBytes {
			source.Large = v.large(ctx, pieces[i])
		}
		sources = append(sources, source)
	}
	return sources
}

func (v *viewer) large(ctx context.Context, p rowset.Piece) *webmap.Large {
	return &webmap.Large{
		Sketch: func() ([]byte, error) {
			if p.Sketch == 0 {
				return nil, nil
			}
			return readRange(ctx, v.ws.Data(v.h), p.Key, p.Body, p.Sketch)
		},
		IsNear: func() bool {
			_, onDisk := v.h.Table.Files.(store.Folder)
			return onDisk && v.isHere(ctx, p.Key)
		},
	}
}

// footprints shows where rasters lie.
func footprints(assets state.Assets) webmap.Preview {
	p := webmap.Preview{Place: func(x, y float64) (float64, float64) { return x, y }}
	p.Note = "The outlines show where the files lie."
	for _, name := range []string{"File", "Pixels", "Bands"} {
		p.Fields = append(p.Fields, columns.Field{Name: name})
	}
	for _, a := range assets {
		if a.LonLat == nil {
			continue
		}
		r := rasterOf(a)
		values := []featurediff.Property{{Text: r.Name}, {Text: r.Pixels()}, {Text: strconv.Itoa(r.Bands)}}
		p.Rows = append(p.Rows, webmap.Row{Shape: thumbnail.Outline(a.LonLat), Values: values})
		p.Total++
	}
	return p
}

func rasterOf(a state.Asset) pages.Raster {
	r := pages.Raster{Name: a.Name, Size: a.Size, CRS: a.CRS}
	if a.Grid != nil {
		r.Width, r.Height, r.Bands, r.Type = a.Grid.Width, a.Grid.Height, a.Grid.Bands, a.Grid.Type
	}
	return r
}

func (v *viewer) rasters(ctx context.Context, version backend.Version) (rasters []pages.Raster, _ error) {
	r, err := v.ws.Record(ctx, v.h, v.h.Snapshots[version.SnapshotID])
	if err != nil {
		return nil, err
	}
	for _, a := range r.Assets {
		if a.Grid != nil && a.Grid.Bands > 0 {
			rasters = append(rasters, rasterOf(a))
		}
	}
	return rasters, nil
}
