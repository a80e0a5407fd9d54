package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
	"portolan/internal/site/tree"
)

// guard keeps a slow upload from putting its files over those of a newer one, from
// another machine. Once armed, it lets a file that may change be written only while
// versions.json is still this upload's, and unless a colleague has edited that file.
type guard struct {
	store.Store
	seen     reconcile.Seen
	index    string // This is the key of versions.json.
	revision string // This is that file's revision after this upload wrote it, or empty before.
}

func (g *guard) revisionOf(ctx context.Context, key string) (string, error) {
	info, err := g.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return info.Revision, err
}

// arm takes the remote's versions.json as this upload's, if it is index.
func (g *guard) arm(ctx context.Context, index []byte) error {
	now, revision, err := store.ReadRevision(ctx, g.Store, g.index)
	if err == nil && string(now) != string(index) {
		return g.overtaken()
	}
	g.revision = revision
	return err
}

func (g *guard) overtaken() error { return fmt.Errorf("%s: %w", g.Location(g.index), store.ErrChanged) }

// check returns store.ErrChanged if another upload has replaced versions.json.
func (g *guard) check(ctx context.Context) error {
	if g.revision == "" {
		return nil
	}
	now, err := g.revisionOf(ctx, g.index)
	if err == nil && now != g.revision {
		return g.overtaken()
	}
	return err
}

// Put looks at the file before versions.json. A newer upload writes them in the
// other order, so either the check fails or the conditional write does.
func (g *guard) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if g.revision == "" || opts.Immutable {
		return g.Store.Put(ctx, key, body, opts)
	}
	if g.seen.Has(key) {
		now, revision, err := store.ReadAtOnce(ctx, g.Store, key)
		if err != nil {
			return err
		}
		if g.seen.IsEdited(key, now) {
			return ErrEdited
		}
		opts.Expect = cmp.Or(opts.Expect, &revision)
	}
	if opts.Expect == nil {
		revision, err := g.revisionOf(ctx, key)
		if err != nil {
			return err
		}
		opts.Expect = &revision
	}
	// The tracker must be saved all the same, or what this upload wrote would be nobody's.
	if !tree.IsTracker(key) {
		if err := g.check(ctx); err != nil {
			return err
		}
	}
	return g.Store.Put(ctx, key, body, opts)
}
