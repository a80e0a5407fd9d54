package tree

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
	"portolan/internal/site/pages"
)

// OptionalPages have names that a web site or a project often has a file of its own for.
var OptionalPages = []string{layout.Changelog, layout.Landing}

// Generator makes a page.
type Generator func() ([]byte, error)

// Generators make the pages of one folder, by name.
type Generators map[string]Generator

// WritePages writes the publisher's own pages, or else generated ones. Each waits on a
// disk or a network, so they go together.
func (s *Tree) WritePages(ctx context.Context, t *Tracker, dir string, all Generators) error {
	var group errgroup.Group
	for name, generate := range all {
		group.Go(func() error { return UnlessFolder(s.writePage(ctx, t, dir, name, generate)) })
	}
	return group.Wait()
}

func (s *Tree) writePage(ctx context.Context, t *Tracker, dir, name string, generate Generator) error {
	own, err := s.ReadOwn(ctx, dir, name)
	if err != nil {
		return err
	}
	if !pages.IsGenerated(own) {
		return s.PutPage(ctx, t, dir, name, s.ForReaders(own), pages.IsGenerated)
	}
	page, err := generate()
	if err != nil {
		return err
	}
	return s.PutPage(ctx, t, dir, name, page, pages.IsGenerated)
}

// UnlessFolder drops the error of a page whose name somebody has given to a folder.
func UnlessFolder(err error) error {
	if durable.IsFolder(err) {
		return nil
	}
	return err
}

// PutPage writes a page or a picture in the folder dir, without replacing a file
// that somebody else put there.
func (s *Tree) PutPage(
	ctx context.Context, t *Tracker, dir, name string, data []byte, isGenerated func([]byte) bool,
) error {
	key := path.Join(dir, name)
	old, err := store.ReadOptional(ctx, s.Target, key)
	if err != nil {
		return err
	}
	t.found(name, len(old))
	if !bytes.Equal(old, data) {
		if !isGenerated(old) && t.Source(name) != digest.Bytes(old) {
			if !isGenerated(data) || !slices.Contains(OptionalPages, name) {
				s.warnOf(fmt.Sprintf("%s was not written by this catalog, so it is left as it is", s.Target.Location(key)))
			}
			return nil
		}
		if err := store.Write(ctx, s.Target, key, data, store.PutOptions{ContentType: mediatype.Of(key)}); err != nil {
			return err
		}
	}
	if !s.IsLocal() && !isGenerated(data) {
		// Nothing in a hand-written page says that it is this catalog's, so the tracker must.
		t.Note(name, digest.Bytes(data), int64(len(data)))
	}
	return nil
}

// warnOf is Warn for one goroutine among several.
func (s *Tree) warnOf(message string) {
	s.warning.Lock()
	defer s.warning.Unlock()
	s.Warn(message)
}

// storedLink matches the start of a link from a collection's landing page to a stored file.
var storedLink = regexp.MustCompile(`href="(\.\./)+` + regexp.QuoteMeta(layout.Warehouse) + `/portolake/[^."]+/data/`)

// ForReaders points a publisher's own page at the remote. One that began as a
// generated page has queries on the files in the catalog's folder.
func (s *Tree) ForReaders(page []byte) []byte {
	root := string(s.Catalog)
	if s.IsLocal() || root == string(os.PathSeparator) {
		return page
	}
	address := s.Address
	if local, ok := location.Path(address); ok {
		address = local
	}
	page = s.withoutTeam(page, address)
	page = storedLink.ReplaceAll(page, []byte(`href="./`+layout.IcebergDir+"/data/"))
	for _, spelling := range spellingsOf(root) {
		page = pointTables(page, spelling+"/"+layout.Warehouse, address)
		page = bytes.ReplaceAll(page, []byte(spelling+"/"), []byte(address+"/"))
	}
	return page
}
