package workspace

import (
	"context"
	"encoding/json"
	"io"
	"os"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/ingest"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
	"portolan/internal/remote/store"
)

// This file reads the versions of the Python tool. They have no record and no stored
// originals, so what their tables do not say comes from the working files.

// Record is h.Record, and for a snapshot of the Python tool also finds out what it can
// about the geometry.
func (f *Folder) Record(ctx context.Context, h *state.Head, s *table.Snapshot) (*state.Record, error) {
	r, err := h.Record(ctx, s)
	if err != nil || !r.Python {
		return r, err
	}
	if !f.geometryFromWorkingFiles(ctx, h.ID, r) && s == h.Current {
		f.geometryFromCollection(ctx, h.ID, r)
	}
	return r, ctx.Err()
}

func (f *Folder) geometryFromWorkingFiles(ctx context.Context, id backend.CollectionID, r *state.Record) (found bool) {
	var sources []columns.Source
	var extent *geo.Extent
	complete := true
	for _, a := range r.Assets {
		if !a.Tabular {
			continue
		}
		c := f.readWorkingFile(ctx, id, a)
		if c == nil {
			complete = false
			continue
		}
		sources = append(sources, columns.Source{Asset: a.Name, Fields: c.Parquet.Fields})
		extent = geo.Union(extent, c.Scan.Extent)
		r.PythonSketches = append(r.PythonSketches, c.Scan.Sketch)
	}
	fields, clash := columns.Union(sources)
	if len(sources) == 0 || clash != nil {
		return false
	}
	for _, field := range fields {
		own := columns.Find(r.Fields, field.Name)
		if own != nil {
			own.Geometry, own.Covering = field.Geometry, field.Covering
		}
	}
	if complete {
		r.Extent = extent
	}
	return true
}

// readWorkingFile returns nil unless the asset's working file is sound Parquet
// with the recorded hash.
func (f *Folder) readWorkingFile(ctx context.Context, id backend.CollectionID, a state.Asset) *ingest.Copy {
	path, err := f.WorkingFile(id, a.Name)
	if err != nil {
		return nil
	}
	source, err := ingest.Open(a.Name, path)
	if err != nil || source.Size != a.Size {
		return nil
	}
	c, err := source.Read(ctx, func(int64) {})
	if err != nil || c.SHA256 != a.SHA256 {
		return nil
	}
	return c
}

// geometryFromCollection takes the Python tool's word in collection.json. That is
// all there is when the working files have been overwritten with the next release.
func (f *Folder) geometryFromCollection(ctx context.Context, id backend.CollectionID, r *state.Record) {
	var doc struct {
		Column string `json:"table:primary_geometry"`
		Type   string `json:"geoparquet:geometry_type"`
		Assets map[string]struct {
			CRS string `json:"proj:code"`
		} `json:"assets"`
	}
	data, _ := store.Read(ctx, store.Folder(f.Config.Root), id.Href(layout.Collection))
	_ = json.Unmarshal(data, &doc) // Without it, the geometry stays unknown.
	column := columns.Find(r.Fields, doc.Column)
	if column == nil || doc.Type == "" {
		return
	}
	for _, a := range doc.Assets {
		system, err := crs.Parse(a.CRS)
		if err == nil {
			column.Geometry = &columns.Geometry{Primary: true, CRS: system, Types: geo.SingleType(doc.Type)}
		}
	}
}

// OpenUnstored opens an asset of the Python tool. It looks for its bytes in the working file,
// and then in any later version that stored them.
func (f *Folder) OpenUnstored(ctx context.Context, h *state.Head, asset backend.Asset) (io.ReadCloser, error) {
	path, err := f.WorkingFile(h.ID, asset.Name)
	if err != nil {
		return nil, err
	}
	same, err := digest.Matches(ctx, path, asset.SHA256, asset.Size)
	if err != nil {
		return nil, err
	}
	if same {
		return os.Open(path)
	}
	for _, entry := range h.Ledger.Kept() {
		assets, err := h.Assets(ctx, h.Snapshots[entry.Snapshot])
		if err != nil {
			return nil, err
		}
		for _, a := range assets {
			if a.SHA256 == asset.SHA256 && a.Stored != "" {
				return h.Table.Files.Open(ctx, a.Stored, 0, a.Size)
			}
		}
	}
	return nil, fault.Errorf(backend.ErrNotFound, "the Python tool kept no original of %s, and no working file has "+
		"its recorded hash; the version's rows can still be read from the table", h.ID.Href(asset.Name))
}
