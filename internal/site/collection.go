package site

import (
	"context"
	"fmt"
	"path"
	"strings"

	"portolan/backend"
	"portolan/internal/about"
	"portolan/internal/digest"
	"portolan/internal/durable"
	"portolan/internal/layout"
	"portolan/internal/pages"
	"portolan/internal/stacdoc"
	"portolan/internal/store"
	"portolan/internal/thumbnail"
	"portolan/stac"
)

// WriteCollection writes a collection's STAC documents and pages, each after those
// that it links to, and then the catalogs above it.
func (s *Site) WriteCollection(ctx context.Context, v *View, at Placement, t *Tracker) error {
	description, err := about.Collection(string(s.Catalog), v.ID)
	if err != nil {
		return err
	}
	edited, err := s.readEdited(ctx, v.ID.Href(layout.Collection))
	if err != nil {
		return err
	}
	c := stac.Collection{
		ID: v.ID, Metadata: description.Metadata, Versions: v.Versions, Retired: v.Marks.Retirement(),
		TableDir: at.TableDir, TableMetadata: at.TableMetadata, InFolder: at.InFolder,
	}
	if c.Thumbnail, err = s.writeThumbnail(ctx, v, at, edited, t); err != nil {
		return err
	}
	current := v.Current
	current.Table = new(*current.Table)
	current.Table.Iceberg = at.Iceberg
	document, err := c.Document(current, edited)
	if err != nil {
		return err
	}
	outline, err := stacdoc.ReadOutline(document)
	if err != nil {
		return err
	}
	page := pages.Collection{ID: v.ID, About: description, Outline: outline, Versions: v.Versions, Current: current, Remote: s.Address}
	if page.History, err = historyOf(ctx, v); err != nil {
		return err
	}
	if err := s.writePages(ctx, t, string(v.ID), collectionPages(page)); err != nil {
		return err
	}
	wanted, err := s.writeVersionDocuments(ctx, v, c, document, t)
	if err != nil {
		return err
	}
	if err := store.WriteIfChanged(ctx, s.Target, v.ID.Href(layout.Collection), document); err != nil {
		return err
	}
	link := child{stac.Child{Path: path.Base(string(v.ID)) + "/" + layout.Collection, Title: outline.Title}, !current.Current}
	if err := s.writeCatalogs(ctx, string(v.ID), link, current.Created); err != nil {
		return err
	}
	s.hintOnce(description.Missing(outline))
	for _, entry := range v.Ledger { // an upload that was cut short may not have noted it
		if key := layout.VersionDocument(entry.Version); !wanted[key] && t.Present[key] > 0 {
			t.Note(key, "pruned", 0)
		}
	}
	return t.Sweep(ctx, func(key, _ string) bool { return strings.HasPrefix(key, layout.VersionsDir+"/") && !wanted[key] })
}

// writeThumbnail returns the collection's thumbnail.png, or nil if it has no
// geometry or the publisher has linked another picture.
func (s *Site) writeThumbnail(ctx context.Context, v *View, at Placement, edited []byte, t *Tracker) ([]byte, error) {
	outline, _ := stacdoc.ReadOutline(edited) // readEdited has checked it
	if strings.Contains(outline.Thumbnail, "://") {
		return nil, nil
	}
	if name := thumbnailName(edited); name != "" && name != layout.Thumbnail {
		if at.InFolder[name] { // it is also an asset, and is in place
			return nil, nil
		}
		if own, _ := store.ReadOptional(ctx, s.Catalog, v.ID.Href(name)); own != nil {
			return nil, s.putPage(ctx, t, string(v.ID), name, own, thumbnail.IsGenerated)
		}
	}
	picture, err := store.ReadOptional(ctx, s.Catalog, v.ID.Href(layout.Thumbnail))
	if subject := subjectOf(v.Current); err == nil && thumbnail.IsGenerated(picture) && !thumbnail.Shows(picture, subject) {
		if t := v.Current.Table; t.GeometryColumn == "" && t.BBox == nil { // the old picture is of data that is gone
			return nil, s.dropThumbnail(ctx, v.ID)
		}
		if picture, err = v.Draw(ctx); err == nil {
			picture = thumbnail.Mark(picture, subject)
		}
	}
	if err != nil {
		return nil, err
	}
	return picture, s.putPage(ctx, t, string(v.ID), layout.Thumbnail, picture, thumbnail.IsGenerated)
}

func (s *Site) dropThumbnail(ctx context.Context, id backend.CollectionID) error {
	picture, err := store.ReadOptional(ctx, s.Target, id.Href(layout.Thumbnail))
	if err != nil || picture == nil || !thumbnail.IsGenerated(picture) {
		return err
	}
	return s.Target.Delete(ctx, id.Href(layout.Thumbnail))
}

// subjectOf names the rows of a version.
func subjectOf(r backend.Release) string {
	var files []byte
	for _, a := range r.Assets {
		if a.Tabular || a.MediaType != "" {
			files = append(files, a.SHA256+a.Stored.Path...)
		}
	}
	return digest.Bytes(files)[:16]
}

// writeVersionDocuments writes the documents whose inputs have changed, and returns
// the keys of all the files in versions/.
func (s *Site) writeVersionDocuments(ctx context.Context, v *View, c stac.Collection, collection []byte, t *Tracker) (map[string]bool, error) {
	// The document of an empty version has all that the others take from the collection.
	var empty backend.Release
	if v.Current.Table.BBox != nil { // the collection's box is the data's, and moves with each version
		empty.Table = &backend.Table{GeometryColumn: "geometry"}
	}
	shared, err := c.VersionDocument(empty, collection)
	if err != nil {
		return nil, err
	}
	sharedSource, wanted := digest.Bytes(fmt.Append(shared, c.TableDir))[:16], map[string]bool{}
	for i := len(v.Versions) - 1; i >= 0; i-- { // of two with one number, the newer is meant
		version := v.Versions[i]
		key := layout.VersionDocument(version.Number)
		if wanted[assetsKey(version)] = true; wanted[key] {
			continue
		}
		wanted[key] = true
		before, after := stacdoc.Neighbours(v.Versions, version)
		source := fmt.Sprint(sharedSource, " ", version.SnapshotID, " ", version.Withdrawn, version.WithdrawnReason, " ", before, " ", after)
		err := t.Put(ctx, key, source, false, func() ([]byte, error) {
			release, err := v.Release(ctx, version)
			if err != nil {
				return nil, err
			}
			return c.VersionDocument(release, collection)
		})
		if err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

// hintOnce says what the profile still needs, the first time that a catalog lacks it.
func (s *Site) hintOnce(missing []string) {
	if len(missing) == 0 || !s.isLocal() {
		return
	}
	if mark, err := durable.Create(s.Catalog.Join(layout.Derived + "/hinted.txt")); err == nil && mark.Close() == nil {
		s.Warn(fmt.Sprintf("to complete the STAC description, add to %s: %s", s.Catalog.Join(layout.Metadata), strings.Join(missing, "; ")))
	}
}

// WriteLocal writes all of a collection's derived files in the catalog's folder.
func (s *Site) WriteLocal(ctx context.Context, v *View, at Placement) error {
	present, err := s.folder(string(v.ID)).List(ctx, layout.VersionsDir)
	if err != nil {
		return err
	}
	t, err := s.Track(ctx, string(v.ID), present)
	if err != nil {
		return err
	}
	index, err := s.VersionsFile(ctx, v, at, t)
	if err != nil {
		return err
	}
	if err := store.WriteIfChanged(ctx, s.Target, v.ID.Href(layout.Versions), index); err != nil {
		return err
	}
	if err := s.WriteCollection(ctx, v, at, t); err != nil {
		return err
	}
	return t.Save(ctx)
}
