package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
	"portolan/internal/site/notes"
	"portolan/internal/site/pages"
)

// optionalPages have names that a web site or a project often has a file of its own for.
var optionalPages = []string{layout.Changelog, layout.Landing}

// generator makes a page.
type generator func() ([]byte, error)

// generators make the pages of one folder, by name.
type generators map[string]generator

func markdown(generate func() []byte) generator {
	return func() ([]byte, error) { return generate(), nil }
}

func markdownPages(c pages.Collection) generators {
	return generators{
		layout.Readme:    markdown(c.Readme),
		layout.Agents:    markdown(c.Agents),
		layout.Changelog: markdown(c.Changelog),
	}
}

// historyOf gathers the release notes. An old version whose record is lost has fewer,
// and holds up no release.
func historyOf(ctx context.Context, v *View) (pages.History, error) {
	all := make([]notes.Notes, len(v.Versions))
	for i, version := range v.Versions {
		var err error
		all[i], err = v.Notes(ctx, version)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, backend.ErrDamaged) {
			return pages.History{}, err
		}
	}
	return pages.NewHistory(v.Versions, all, v.Ledger, v.Rollbacks), nil
}

// writePages writes the publisher's own pages, or else generated ones. Each waits on a
// disk or a network, so they go together.
func (s *Site) writePages(ctx context.Context, t *Tracker, dir string, all generators) error {
	var group errgroup.Group
	for name, generate := range all {
		group.Go(func() error { return unlessFolder(s.writePage(ctx, t, dir, name, generate)) })
	}
	return group.Wait()
}

func (s *Site) writePage(ctx context.Context, t *Tracker, dir, name string, generate generator) error {
	own, err := s.readOwn(ctx, dir, name)
	if err != nil {
		return err
	}
	if !pages.IsGenerated(own) {
		return s.putPage(ctx, t, dir, name, s.forReaders(own), pages.IsGenerated)
	}
	page, err := generate()
	if err != nil {
		return err
	}
	return s.putPage(ctx, t, dir, name, page, pages.IsGenerated)
}

// unlessFolder drops the error of a page whose name somebody has given to a folder.
func unlessFolder(err error) error {
	if durable.IsFolder(err) {
		return nil
	}
	return err
}

// putPage writes a page or a picture in the folder dir, without replacing a file
// that somebody else put there.
func (s *Site) putPage(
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
			if !isGenerated(data) || !slices.Contains(optionalPages, name) {
				s.warnOf(fmt.Sprintf("%s was not written by this catalog, so it is left as it is", s.Target.Location(key)))
			}
			return nil
		}
		if err := store.Write(ctx, s.Target, key, data, store.PutOptions{ContentType: mediatype.Of(key)}); err != nil {
			return err
		}
	}
	if !s.isLocal() && !isGenerated(data) {
		// Nothing in a hand-written page says that it is this catalog's, so the tracker must.
		t.Note(name, digest.Bytes(data), int64(len(data)))
	}
	return nil
}

// warnOf is Warn for one goroutine among several.
func (s *Site) warnOf(message string) {
	s.warning.Lock()
	defer s.warning.Unlock()
	s.Warn(message)
}
