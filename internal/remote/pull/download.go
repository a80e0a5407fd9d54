package pull

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/parallel"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

const (
	// partialDir holds downloads until they are whole and checked.
	partialDir = ".portolan-partial"
	// After a failed pull, a download of at least this much is kept for the next one.
	worthResuming = 1 << 20

	filesAtOnce = 4
)

// transfer downloads the files of one collection.
type transfer struct {
	*Puller
	address store.Address
	remote  *counted
	doc     *versionsfile.Document
	dir     store.Folder
	id      backend.CollectionID
}

func (t transfer) partials() string {
	return t.dir.Join(partialDir + "/" + digest.Bytes([]byte(t.id))[:16])
}

// partial returns the file that a download goes to. It is named by the content, so it
// holds either the start of that content or damage.
func (t transfer) partial(f file) string {
	return filepath.Join(t.partials(), f.SHA256+"-"+digest.Bytes([]byte(f.href))[:8])
}

// scratch returns a new name for a file that is being made.
func (t transfer) scratch() string { return filepath.Join(t.partials(), durable.Token()) }

// apply replaces no file until every download has been checked, so that a failure
// leaves the version that was there.
func (t transfer) apply(ctx context.Context, c changes) error {
	if err := parallel.Each(ctx, filesAtOnce, c.download, t.fetch); err != nil {
		return err
	}
	// Removal comes first, in case a folder takes a file's name.
	for _, href := range c.remove {
		if err := t.dir.Delete(ctx, href); err != nil {
			return err
		}
	}
	folders := map[string]bool{}
	for _, f := range c.download {
		target := t.dir.Join(f.href)
		if err := durable.MkdirAll(filepath.Dir(target)); err != nil {
			return err
		}
		if err := durable.Rename(t.partial(f), target); err != nil {
			return err
		}
		folders[filepath.Dir(target)] = true
	}
	for folder := range folders {
		if err := durable.SyncDir(folder); err != nil {
			return err
		}
	}
	return nil
}

// tidy removes the downloads that are not worth resuming, or all of them. What it cannot
// remove does no harm.
func (t transfer) tidy(all bool) {
	entries, _ := os.ReadDir(t.partials())
	for _, entry := range entries {
		info, err := entry.Info()
		if all || err != nil || info.Size() < worthResuming {
			_ = durable.Remove(filepath.Join(t.partials(), entry.Name()))
		}
	}
	durable.RemoveEmptyDirs(t.partials(), string(t.dir))
}

var errMismatch = errors.New("it does not have the size and SHA-256 that were published")

func (t transfer) fetch(ctx context.Context, f file) error {
	// A second try from the start covers damage on the way, or in what was resumed.
	err := t.download(ctx, f)
	if errors.Is(err, errMismatch) {
		err = t.download(ctx, f)
	}
	switch {
	case errors.Is(err, errMismatch):
		return fault.Errorf(backend.ErrDamaged,
			"%s was downloaded from %s, but %w; no file was changed, so try again later or tell its publisher",
			f.href, t.remote.Location(f.source), err)
	case errors.Is(err, fs.ErrNotExist):
		return fault.Errorf(backend.ErrNotFound, "%s is missing from the remote (%w); "+
			"no file was changed, so ask its publisher to run 'portolan sync'", f.href, err)
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("download %s: %w; no file was changed, and pulling again resumes", f.href, err)
	}
	return err
}

// download completes a file's partial, and removes it if it is not what was published.
func (t transfer) download(ctx context.Context, f file) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := durable.MkdirAll(t.partials()); err != nil {
		return err
	}
	out, err := durable.Open(t.partial(f), 0)
	if err != nil {
		return err
	}
	err = t.complete(ctx, f, out)
	closeErr := out.Close()
	if errors.Is(err, errMismatch) {
		_ = durable.Remove(out.Name()) // If it stays, the next try finds the mismatch again.
	}
	if err != nil {
		return err
	}
	return closeErr
}

// complete appends to out what it lacks of a file, and checks the whole.
func (t transfer) complete(ctx context.Context, f file, out *os.File) error {
	h := sha256.New()
	have, err := digest.Copy(ctx, io.Discard, h, out, nil)
	if err != nil {
		return err
	}
	if have < f.Size {
		in, err := t.remote.Open(ctx, f.source, have, f.Size-have)
		if err != nil {
			return err
		}
		defer in.Close()
		writeback := durable.Writeback{File: out}
		_, err = digest.Copy(ctx, out, h, in, func(done int64) {
			writeback.Grown(have + done)
			t.Progress(backend.Progress{Name: f.href, Done: have + done, Total: f.Size})
		})
		writeErr := writeback.Wait()
		if err != nil {
			return err
		}
		if writeErr != nil {
			return writeErr
		}
	}
	if digest.Hex(h) != f.SHA256 {
		return errMismatch
	}
	return durable.Sync(out)
}
