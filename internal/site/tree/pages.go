package tree

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
	"portolan/internal/site/pages"
)

// OptionalPages have names that a web site or a project often has a file of its own for.
var OptionalPages = []string{layout.Changelog, layout.Landing}

// Pages has the generated pages of one folder, by name.
type Pages map[string][]byte

// WritePages writes the publisher's own pages, or else generated ones. Each waits on a
// disk or a network, so they go together.
func (s *Tree) WritePages(ctx context.Context, t *Tracker, dir string, all Pages) error {
	var group errgroup.Group
	for name, page := range all {
		group.Go(func() error { return UnlessFolder(s.writePage(ctx, t, dir, name, page)) })
	}
	return group.Wait()
}

func (s *Tree) writePage(ctx context.Context, t *Tracker, dir, name string, page []byte) error {
	own, err := s.ReadOwn(ctx, dir, name)
	if err != nil {
		return err
	}
	if !pages.IsGenerated(own) {
		page = s.ForReaders(own)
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
