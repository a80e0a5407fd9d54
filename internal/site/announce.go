package site

import (
	"bytes"
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/catalogs"
	"portolan/internal/site/listing"
	"portolan/internal/site/pages"
	"portolan/internal/site/tree"
)

// announce writes a collection's feed, and puts the collection in the catalogs above it and in their lists.
func (s *Site) announce(ctx context.Context, v *View, document []byte, page pages.Collection, t *tree.Tracker) error {
	c := listing.Collection{
		ID: v.ID, Outline: page.Outline, Versions: v.Versions, Ledger: v.Ledger, Rollbacks: v.Rollbacks, Marks: v.Marks,
		Assets: v.Current.Assets, Paged: true,
	}
	member := catalogs.Member{Collection: c, Shown: v.Current.Version}
	from := map[string][]byte{layout.Collection: document, layout.Versions: v.index}
	var group errgroup.Group
	group.Go(func() error { return s.catalogs().Link(ctx, member, from) })
	if !s.IsLocal() {
		group.Go(func() error { return tree.UnlessFolder(s.writeFeed(ctx, c, page.History, t)) })
	}
	return group.Wait()
}

// feedSource is the tracker's source of a feed. Since the tracker has the feed, an asset may take its name.
const feedSource = "feed"

func (s *Site) writeFeed(ctx context.Context, c listing.Collection, history pages.History, t *tree.Tracker) error {
	source := t.Source(layout.Feed)
	if !listing.HasFeed(s.Address, c.Assets) {
		return t.Sweep(ctx, func(_, source string) bool { return source == feedSource })
	}
	key := c.ID.Href(layout.Feed)
	var old []byte
	wasAsset := source != "" && source != feedSource
	if !wasAsset {
		var err error
		old, err = store.ReadOptional(ctx, s.Target, key)
		if err != nil || !listing.Feed.IsGenerated(old) {
			return err
		}
	}
	address := listing.Web(s.Address)
	if address == "" { // This publisher knows less than the last one did.
		stamp, _ := listing.StampOf(old)
		address = stamp.Address
	}
	feed := listing.CollectionFeed(address, c, feedNotes(history))
	if !bytes.Equal(old, feed) {
		if err := store.Write(ctx, s.Target, key, feed, store.PutOptions{ContentType: listing.Feed.MediaType}); err != nil {
			return err
		}
	}
	t.Note(layout.Feed, feedSource, -1)
	return nil
}

// feedNotes returns the versions' release notes by snapshot, less what a feed says in words of its own.
func feedNotes(history pages.History) map[int64][]string {
	notes := map[int64][]string{}
	for _, entry := range history.Entries {
		for _, point := range entry.Points {
			if point.Label == "Withdrawn" || point.Label == "Redacted" {
				continue
			}
			details := strings.Join(append([]string{point.Text}, point.Items...), "; ")
			text := strings.TrimSuffix(point.Label+": "+strings.TrimPrefix(details, "; "), ": ")
			notes[entry.SnapshotID] = append(notes[entry.SnapshotID], text)
		}
	}
	return notes
}
