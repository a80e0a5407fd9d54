package catalogs

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/remote/store"
	"portolan/internal/site/listing"
	"portolan/internal/site/stacdoc"
)

// Member is a collection as the catalogs above it know it.
type Member struct {
	listing.Collection
	Shown backend.Version // Shown is the version that its document describes.
}

// child is a link from a catalog.
type child struct {
	stacdoc.Child
	Member         // This is the collection that the link leads to, or towards.
	withdrawn bool // A collection whose versions are all withdrawn is not listed among the children.

	sums   map[string]string // These are the hashes of the collection's files that the link was made from.
	size   int               // This is their size.
	waited bool              // It was made earlier in a batch.
}

// Link puts a collection in each catalog above it, nearest first, and in their lists. from has the
// collection's files that say the same as m, by name.
func (s *Writer) Link(ctx context.Context, m Member, from map[string][]byte) error {
	dir := string(m.ID)
	link := child{Member: m, withdrawn: !m.Shown.Current, sums: map[string]string{}}
	link.Child = stacdoc.Child{Path: path.Base(dir) + "/" + layout.Collection, Title: m.Outline.Title}
	for name, data := range from {
		link.sums[name] = digest.Bytes(data)
		link.size += len(data)
	}
	links := []child{link}
	for dir != "" {
		dir = strings.TrimSuffix(strings.TrimSuffix(dir, path.Base(dir)), "/")
		links = due(ctx, dir, s.stage(), links)
		if len(links) == 0 {
			return nil
		}
		title, err := s.writeCatalog(ctx, dir, links)
		if err != nil {
			return err
		}
		for i := range links {
			links[i].Child, links[i].withdrawn = stacdoc.Child{Path: path.Base(dir) + "/" + layout.Catalog, Title: title}, false
		}
	}
	return nil
}

// stage returns how far a collection has come once this writer has linked it.
func (s *Writer) stage() stage {
	if s.IsLocal() {
		return linkedLocally
	}
	return linkedRemotely
}

// stillTrue drops the links that have waited while somebody else changed their collections. Whoever did
// so links those. Call it after reading the file that the links go into, and write that conditionally.
func (s *Writer) stillTrue(ctx context.Context, links []child) ([]child, error) {
	if s.IsDryRun() {
		return links, nil
	}
	var overtaken sync.Map
	err := parallel.Each(ctx, readsAtOnce, links, func(ctx context.Context, link child) error {
		if !link.waited {
			return nil
		}
		for name, sum := range link.sums {
			data, err := store.ReadOptional(ctx, s.Target, link.ID.Href(name))
			if err != nil {
				return err
			}
			if digest.Bytes(data) != sum {
				overtaken.Store(link.ID, true)
			}
		}
		return nil
	})
	return slices.DeleteFunc(slices.Clone(links), func(link child) bool {
		_, found := overtaken.Load(link.ID)
		return found
	}), err
}

// addLinks gives a catalog the children that links lead to. Those to one sub-catalog make one child.
func addLinks(c *stacdoc.Catalog, links []child) {
	at := map[string]int{}
	for _, link := range links {
		if _, known := at[link.Path]; !known {
			at[link.Path] = len(c.Children)
			c.Children = append(c.Children, link.Child)
		}
		c.Children[at[link.Path]] = link.Child
		if link.newest().After(c.Updated) {
			c.Updated = link.newest()
		}
	}
}

// newest returns the time of the last version, even if that has been withdrawn.
func (m Member) newest() time.Time {
	at := m.Shown.Created.UnixMilli()
	if len(m.Ledger) > 0 {
		at = max(at, m.Ledger[len(m.Ledger)-1].Created)
	}
	return time.UnixMilli(at)
}

// catalogDocument returns a catalog's document, with each link among either its children or its archives.
func catalogDocument(c stacdoc.Catalog, base []byte, links []child) ([]byte, error) {
	document, err := c.Document(base)
	if err != nil || len(links) == 0 {
		return document, err
	}
	archived := map[string]bool{}
	hasArchives := bytes.Contains(document, []byte(stacdoc.Archives))
	for _, link := range links {
		archived[link.Path] = link.withdrawn
		hasArchives = hasArchives || link.withdrawn
	}
	if !hasArchives {
		return document, nil
	}
	return stacdoc.Archive(document, archived)
}
