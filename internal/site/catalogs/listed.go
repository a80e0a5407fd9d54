package catalogs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/base/parallel"
	"portolan/internal/base/textfile"
	"portolan/internal/remote/store"
	"portolan/internal/site/listing"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/versionsfile"
)

// This file reads collections from their documents, for a list that lacks them.

const readsAtOnce = 8

// readCollections returns the collections that are among, or below, some children of the catalog in dir.
// It leaves out those that are known, and those whose documents are missing or damaged.
func (s *Writer) readCollections(ctx context.Context, dir string, children []stacdoc.Child, known []listing.Collection,
) (found []listing.Collection, _ error) {
	seen := map[string]bool{path.Join(dir, layout.Catalog): true}
	for _, c := range known {
		seen[c.ID.Href(layout.Collection)] = true
	}
	var guard sync.Mutex
	var next []string
	follow := func(from string, children []stacdoc.Child) {
		for _, child := range children {
			key := path.Join(from, child.Path)
			inside := from == "" || strings.HasPrefix(key, from+"/")
			if inside && !seen[key] && len(seen) < limits.Collections && backend.CollectionID(path.Dir(key)).Validate() == nil {
				seen[key], next = true, append(next, key)
			}
		}
	}
	visit := func(ctx context.Context, key string) error {
		outline, c, err := s.readListed(ctx, key)
		guard.Lock()
		defer guard.Unlock()
		if c != nil {
			found = append(found, *c)
		} else if path.Base(key) == layout.Catalog {
			follow(path.Dir(key), outline.AllChildren())
		}
		return err
	}
	follow(dir, children)
	for len(next) > 0 {
		level := next
		next = nil
		if err := parallel.Each(ctx, readsAtOnce, level, visit); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// readListed reads a catalog's or a collection's document. The collection is nil unless it can be listed.
func (s *Writer) readListed(ctx context.Context, key string) (outline stacdoc.Outline, _ *listing.Collection, _ error) {
	document, err := store.ReadOptional(ctx, s.Target, key)
	if err != nil || document == nil {
		return outline, nil, err
	}
	document, _ = textfile.Decode(document)
	outline, damage := stacdoc.ReadOutline(document)
	if damage != nil || path.Base(key) != layout.Collection {
		return outline, nil, nil
	}
	c := &listing.Collection{ID: backend.CollectionID(path.Dir(key)), Outline: outline}
	index, err := store.ReadOptional(ctx, s.Target, c.ID.Href(layout.Versions))
	if err != nil {
		return outline, nil, err
	}
	doc, damage := versionsfile.Parse(index, key)
	if damage != nil { // It is a collection that is not versioned, or that its own publisher must repair.
		return outline, nil, nil
	}
	current, _ := doc.Release(doc.CurrentVersion)
	c.Versions, c.Ledger, c.Assets = doc.Kept(), doc.Ledger(), current.Assets
	c.Rollbacks, c.Marks = doc.Rollbacks, doc.Marks
	if len(c.Ledger) == 0 {
		return outline, c, nil
	}
	_, err = s.Target.Stat(ctx, c.ID.Href(layout.VersionPage(c.Ledger[len(c.Ledger)-1].Version)))
	c.Paged = err == nil
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrInvalid) {
		err = nil
	}
	return outline, c, err
}
