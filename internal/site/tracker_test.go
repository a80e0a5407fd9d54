package site_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/gz"
	"portolan/internal/remote/store"
	"portolan/internal/site/tree"
	"portolan/internal/test/testenv"
)

// trackedFolder counts the bytes that are written, and can call a function before it opens or deletes a piece.
type trackedFolder struct {
	store.Folder
	t       *testing.T
	sent    int64
	atPiece func() error
}

func newFolder(t *testing.T) *trackedFolder {
	return &trackedFolder{Folder: store.Folder(t.TempDir()), t: t, atPiece: func() error { return nil }}
}

func (f *trackedFolder) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	f.sent += opts.Size
	return f.Folder.Put(ctx, key, body, opts)
}

func (f *trackedFolder) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if strings.HasSuffix(key, ".gz") {
		testenv.Must(f.t, f.atPiece())
	}
	return f.Folder.Open(ctx, key, offset, length)
}

func (f *trackedFolder) Delete(ctx context.Context, key string) error {
	if err := f.atPiece(); err != nil {
		return err
	}
	return f.Folder.Delete(ctx, key)
}

func (f *trackedFolder) track() (*tree.Tracker, error) {
	present, err := f.List(f.t.Context(), "")
	testenv.Must(f.t, err)
	return tree.Track(f.t.Context(), f, f, tree.RemoteTracker, present)
}

func (f *trackedFolder) load() *tree.Tracker {
	tracker, err := f.track()
	testenv.Must(f.t, err)
	return tracker
}

func dataKey(i int) string { return fmt.Sprintf("iceberg/data/%s.parquet", tree.Hash(i)) }

// add notes the files with numbers from one up to another, in a tracker that is split.
func (f *trackedFolder) add(from, to int) error {
	tracker := f.load()
	tracker.Split()
	for i := from; i < to; i++ {
		tracker.Note(dataKey(i), "table", int64(i))
	}
	return tracker.Save(f.t.Context())
}

// text returns all that the folder's files say.
func (f *trackedFolder) text() (all string) {
	for key, file := range testenv.Tree(f.t, string(f.Folder)) {
		data, err := gz.Unpack([]byte(file), key)
		testenv.Must(f.t, err)
		all += string(data)
	}
	return all
}

func TestASplitTrackerSendsNoMoreAsItGrows(t *testing.T) {
	f := newFolder(t)
	for i := 0; i < 1600; i += 16 {
		f.sent = 0
		testenv.Must(t, f.add(i, i+16))
		if f.sent > 12_000 {
			t.Fatalf("at %d files, %d bytes were sent", i, f.sent)
		}
	}
	testenv.Equal(t, "files", len(f.load().Owned()), 1600)
	testenv.Equal(t, "times that a file is listed", strings.Count(f.text(), dataKey(7)), 1)
	f.sent = 0
	testenv.Must(t, f.load().Save(t.Context()))
	testenv.Equal(t, "bytes sent with no change", f.sent, 0)
}

func TestTheLastNoteOverrulesAPiece(t *testing.T) {
	f := newFolder(t)
	testenv.Must(t, f.add(0, 600))
	tracker := f.load()
	tracker.Note(dataKey(1), "other", 1)
	testenv.Must(t, tracker.Save(t.Context()))
	testenv.Equal(t, "in the tracker's own file", f.load().Noted(dataKey(1)), "other")
	testenv.Must(t, f.add(600, 700))
	testenv.Equal(t, "in a later piece", f.load().Noted(dataKey(1)), "other")
}

func TestNoPieceKeepsTheNameOfADeletedFile(t *testing.T) {
	for _, failure := range []error{nil, io.ErrClosedPipe} {
		f := newFolder(t)
		testenv.Must(t, f.add(0, 600))
		tracker := f.load()
		testenv.Must(t, tracker.Sweep(t.Context(), func(key, _ string) bool { return key == dataKey(7) }))
		f.atPiece = func() error { return failure }
		testenv.Equal(t, "the first save fails", tracker.Save(t.Context()) != nil, failure != nil)

		f.atPiece = func() error { return nil }
		testenv.Must(t, f.load().Save(t.Context()))
		testenv.Equal(t, "its name is left", strings.Contains(f.text(), dataKey(7)), false)
		testenv.Equal(t, "files", len(f.load().Owned()), 599)
	}
}

func TestARaceLosesNoPiece(t *testing.T) {
	f := newFolder(t)
	testenv.Must(t, f.add(0, 100))
	slow := f.load()
	testenv.Must(t, f.add(100, 200))
	for i := range 100 {
		slow.Note(dataKey(1000+i), "table", 1)
	}
	testenv.Fails(t, slow.Save(t.Context()), store.ErrChanged, "")
	testenv.Equal(t, "files", len(f.load().Owned()), 200)

	rival := newFolder(t)
	rival.Folder = f.Folder
	testenv.Must(t, rival.add(200, 201))
	f.atPiece = func() error { return rival.add(201, 300) }
	_, err := f.track()
	testenv.Fails(t, err, store.ErrChanged, tree.RemoteTracker)
}

func TestALostPieceIsForgotten(t *testing.T) {
	f := newFolder(t)
	testenv.Must(t, f.add(0, 100))
	for key := range testenv.Tree(t, string(f.Folder)) {
		if strings.HasSuffix(key, ".gz") {
			testenv.Must(t, os.Remove(f.Join(key)))
		}
	}
	testenv.Must(t, f.add(0, 1))
	testenv.Equal(t, "files", f.load().Owned(), []string{dataKey(0)})
	testenv.Equal(t, "the piece is named", strings.Contains(f.text(), ".gz"), false)
}

func TestOnlyAPieceIsDeletedAsOne(t *testing.T) {
	f := newFolder(t)
	testenv.WriteTree(t, string(f.Folder), map[string]string{
		tree.RemoteTracker: `{"format":2,"pieces":["theirs.txt"],"files":{}}`, "theirs.txt": "not Portolan's",
	})
	testenv.Must(t, f.add(0, 1))
	testenv.Equal(t, "the file stays", strings.Contains(f.text(), "not Portolan's"), true)
}

func TestASplitIsStoredWithTheFirstClaims(t *testing.T) {
	f := newFolder(t)
	tracker := f.load()
	for i := range 1000 {
		tracker.Note(dataKey(i), "table", 1)
	}
	testenv.Must(t, tracker.Save(t.Context()))
	testenv.Equal(t, "before", strings.HasPrefix(f.text(), `{"format":1,`), true)
	tracker.Split()
	tracker.Claim("a", "claimed", -1)
	testenv.Must(t, tracker.SaveClaims(t.Context()))
	testenv.Equal(t, "after", strings.Contains(f.text(), `{"format":1,`), false)

	testenv.WriteTree(t, string(f.Folder), map[string]string{tree.RemoteTracker: `{"format":3,"files":1}`})
	_, err := f.track()
	testenv.Fails(t, err, backend.ErrNewerFormat, "upgrade portolan")
}
