package tree

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"portolan/internal/base/bounded"
	"portolan/internal/base/durable"
	"portolan/internal/base/gz"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/parallel"
	"portolan/internal/remote/store"
)

// Each version adds about eight entries to a tracker, and they seldom change afterwards. A tracker that is
// split keeps those in packed pieces that never change, so that an upload need not send them all again.

const (
	pieceEnd = ".piece.json.gz"

	looseEntries = 48  // Once the tracker's own file has so many that could be in a piece, they move to one.
	fullPiece    = 500 // A piece with fewer entries is written again with those.
	piecesAtOnce = 8
)

// piece has no key if it is yet to be written.
type piece struct {
	key   string
	files entries
}

// Split lets a remote's tracker use pieces from now on. Earlier releases then refuse to upload to its folder.
func (t *Tracker) Split() { t.format = splitFormat }

// lastsAsItsVersion reports whether a file usually stays for as long as some version does. The table's
// metadata files go after a few uploads, and downloads at the next.
func lastsAsItsVersion(key string) bool {
	if strings.HasPrefix(key, layout.IcebergDir+"/") {
		return !strings.HasSuffix(key, ".metadata.json")
	}
	return strings.HasPrefix(key, layout.VersionsDir+"/") && !layout.IsDownload(key)
}

// readPieces returns store.ErrChanged if another writer has replaced a piece. One that is lost has no entries.
func (t *Tracker) readPieces(ctx context.Context, keys []string) error {
	t.spare = slices.DeleteFunc(t.beside(pieceEnd), func(key string) bool { return slices.Contains(keys, key) })
	for _, key := range keys {
		// A key that is not a piece's must never be deleted as one.
		if IsTracker(key) && strings.HasSuffix(key, pieceEnd) && !strings.Contains(key, "/") {
			t.pieces = append(t.pieces, piece{key: key})
		}
	}
	unread := make([]*piece, len(t.pieces))
	for i := range t.pieces {
		unread[i] = &t.pieces[i]
	}
	return parallel.Each(ctx, piecesAtOnce, unread, t.readPiece)
}

func (t *Tracker) readPiece(ctx context.Context, p *piece) error {
	packed, err := store.ReadOptional(ctx, t.home, p.key)
	if err != nil {
		return err
	}
	if packed == nil {
		return t.checkUnchanged(ctx)
	}
	data, _ := gz.Unpack(packed, t.home.Location(p.key)) // A damaged piece counts as lost.
	file, err := parse(data, t.home.Location(p.key))
	p.files = file.Files
	return err
}

// inPieces returns the entries as the pieces have them.
func (t *Tracker) inPieces() entries {
	all := entries{}
	for _, p := range t.pieces {
		maps.Copy(all, p.files)
	}
	return all
}

// writePieces brings the pieces up to date. It returns their keys, and the entries that they lack.
func (t *Tracker) writePieces(ctx context.Context) (keys []string, rest entries, _ error) {
	if len(t.spare) > 0 && len(t.pieces) > 0 {
		// Pieces that a killed upload has left can be deleted safely only if the tracker's own file changes.
		t.outdate(&t.pieces[len(t.pieces)-1])
	}
	t.dropDeleted()
	rest = t.moveLoose()
	for i := range t.pieces {
		p := &t.pieces[i]
		if p.key == "" {
			if err := t.writePiece(ctx, p); err != nil {
				return nil, nil, err
			}
		}
		keys = append(keys, p.key)
	}
	return keys, rest, nil
}

// outdate marks a piece to be written again, under another key.
func (t *Tracker) outdate(p *piece) {
	if p.key != "" {
		t.spare = append(t.spare, p.key)
	}
	p.key = ""
}

// dropDeleted takes the files that are gone out of the pieces, so that not even a purged file's name stays.
func (t *Tracker) dropDeleted() {
	for i := range t.pieces {
		p := &t.pieces[i]
		before := len(p.files)
		maps.DeleteFunc(p.files, func(key string, _ tracked) bool { return !t.Owns(key) })
		if len(p.files) < before || before == 0 {
			t.outdate(p)
		}
	}
	t.pieces = slices.DeleteFunc(t.pieces, func(p piece) bool { return len(p.files) == 0 })
}

// moveLoose moves new and changed entries to the last piece, if there are enough. It returns those that stay out.
func (t *Tracker) moveLoose() entries {
	stored := t.inPieces()
	loose, rest := entries{}, entries{}
	for key, file := range t.files {
		old, known := stored[key]
		switch {
		case known && old == file:
		case lastsAsItsVersion(key):
			loose[key] = file
		default:
			rest[key] = file
		}
	}
	if len(loose) < looseEntries {
		maps.Copy(rest, loose)
		return rest
	}
	if len(t.pieces) == 0 || len(t.pieces[len(t.pieces)-1].files) >= fullPiece {
		t.pieces = append(t.pieces, piece{files: entries{}})
	}
	last := &t.pieces[len(t.pieces)-1]
	maps.Copy(last.files, loose)
	t.outdate(last)
	return rest
}

func (t *Tracker) writePiece(ctx context.Context, p *piece) error {
	key := besideTracker + durable.Token() + pieceEnd
	data, err := json.Marshal(trackerFile{Format: splitFormat, Files: p.files})
	if err != nil {
		return err
	}
	if err := bounded.CheckDocument(data, t.home.Location(key)); err != nil {
		return err
	}
	opts := store.PutOptions{ContentType: mediatype.Of(key), Immutable: true}
	if err := store.Write(ctx, t.home, key, gz.Pack(data, gzip.DefaultCompression), opts); err != nil {
		return err
	}
	p.key = key
	return nil
}
