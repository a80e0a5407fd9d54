package site

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/thumbnail"
	"portolan/internal/site/tree"
)

// writeThumbnail returns the collection's thumbnail.png, or nil if it has no
// geometry or the publisher has linked another picture.
func (s *Site) writeThumbnail(
	ctx context.Context, v *View, at Placement, edited stacdoc.Outline, t *tree.Tracker,
) ([]byte, error) {
	linked, err := s.writeLinkedPicture(ctx, string(v.ID), at, edited, t)
	if err != nil || linked {
		return nil, err
	}
	picture, err := s.ReadOwn(ctx, string(v.ID), layout.Thumbnail)
	if err != nil {
		return nil, err
	}
	subject := subjectOf(v.Current)
	if thumbnail.IsGenerated(picture) && !thumbnail.Shows(picture, subject) {
		hasRaster := slices.ContainsFunc(v.Current.Assets, isRaster)
		if v.Current.Table.GeometryColumn == "" && v.Current.Table.BBox == nil && !hasRaster {
			// The old picture is of data that is gone.
			return nil, s.dropThumbnail(ctx, v.ID)
		}
		drawn, err := v.Draw(ctx)
		if err != nil {
			return nil, err
		}
		picture = thumbnail.Mark(drawn, subject)
	}
	return picture, s.PutPage(ctx, t, string(v.ID), layout.Thumbnail, picture, thumbnail.IsGenerated)
}

// writeLinkedPicture reports whether the publisher has linked another picture than
// thumbnail.png, and writes it if it is a file in the collection's folder.
func (s *Site) writeLinkedPicture(
	ctx context.Context, dir string, at Placement, edited stacdoc.Outline, t *tree.Tracker,
) (bool, error) {
	if strings.Contains(edited.Thumbnail, "://") {
		return true, nil
	}
	name := thumbnailName(edited)
	if name == "" || name == layout.Thumbnail {
		return false, nil
	}
	if at.InFolder[name] {
		// It is also an asset, and so is in place.
		return true, nil
	}
	// The link may have come from a colleague, so it must not send out just any file.
	if !isPicture(name) {
		return false, nil
	}
	picture, err := s.ReadOwn(ctx, dir, name)
	if err != nil || picture == nil {
		return false, tree.UnlessFolder(err)
	}
	return true, s.PutPage(ctx, t, dir, name, picture, thumbnail.IsGenerated)
}

func isRaster(a backend.Asset) bool { return strings.HasPrefix(a.MediaType, "image/") }

func isPicture(name string) bool {
	extensions := []string{".png", ".jpg", ".jpeg", ".webp", ".gif", ".svg", ".avif", ".bmp", ".tif", ".tiff"}
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

func (s *Site) dropThumbnail(ctx context.Context, id backend.CollectionID) error {
	picture, err := store.ReadOptional(ctx, s.Target, id.Href(layout.Thumbnail))
	if err != nil || picture == nil || !thumbnail.IsGenerated(picture) {
		return err
	}
	return s.Target.Delete(ctx, id.Href(layout.Thumbnail))
}

// subjectOf returns a short hash of the files that a version's picture shows.
func subjectOf(r backend.Release) string {
	var files []byte
	for _, a := range r.Assets {
		if a.Tabular || a.MediaType != "" {
			files = append(files, a.SHA256+a.Stored.Path...)
		}
		if isRaster(a) { // An earlier release drew only its outline.
			files = append(files, "pixels"...)
		}
		if a.Incremental { // A purge can take a dead row out of its files, and so out of the picture.
			files = strconv.AppendInt(files, a.Size, 10)
		}
	}
	return digest.Bytes(files)[:16]
}
