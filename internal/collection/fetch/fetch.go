// Package fetch publishes from addresses. It has package source fetch each one to a temporary file,
// publishes that, and remembers where it came from so that it can be refreshed.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/format/spool"
	"portolan/internal/remote/store"
	"portolan/internal/source"
)

// Fetcher publishes to one catalog. Open the catalog with [Fetcher.Warn] for its notes, and then
// set the exported fields.
type Fetcher struct {
	Backend   backend.VersioningBackend
	Workspace *workspace.Workspace // It is nil unless the backend is built in.
	Branch    string
	Given     source.Given

	root    string
	env     source.Env
	opened  []*source.Source
	scratch string
	inside  *regexp.Regexp // It matches the temporary folder in a fetched file's path.
}

// New returns a Fetcher for the catalog that has the settings. The caller closes it.
func New(settings *config.Config, warn func(string), progress func(backend.Progress)) (*Fetcher, error) {
	scratch, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return nil, err
	}
	buckets := &store.Opener{Properties: settings.S3(), Anonymous: true}
	return &Fetcher{
		root:    settings.Root,
		env:     source.Env{Setting: settings.Get, Buckets: buckets, Warn: warn, Progress: progress},
		scratch: scratch,
		inside:  regexp.MustCompile(regexp.QuoteMeta(scratch) + `[/\\]\d+[/\\]`),
	}, nil
}

// Close closes the connections, and deletes what was fetched.
func (f *Fetcher) Close() {
	for _, from := range f.opened {
		from.Close()
	}
	if err := errors.Join(f.env.Buckets.Close(), os.RemoveAll(f.scratch)); err != nil {
		f.env.Warn(fmt.Sprintf("what was fetched could not be tidied away: %v", err))
	}
}

// Warn passes a note on, with a fetched file under the name that the user knows.
func (f *Fetcher) Warn(note string) { f.env.Warn(f.tidy(note)) }

func (f *Fetcher) tidy(text string) string {
	return strings.ReplaceAll(f.inside.ReplaceAllString(text, ""), spool.Extension, ".parquet")
}

// tidied is an error whose text has been through tidy.
type tidied struct {
	error
	text string
}

func (t tidied) Error() string { return t.text }
func (t tidied) Unwrap() error { return t.error }

func (f *Fetcher) explain(err error) error {
	if err == nil {
		return nil
	}
	return tidied{err, f.tidy(err.Error())}
}

// ofSource says which source an error is of. It gives no address, which may be private.
func ofSource(id backend.CollectionID, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the source of %s: %w", path.Join(string(id), name), err)
}

// sourcesOf returns the sources of the version that the next publish will follow. A colleague may have
// changed them in one that only the remote has.
func (f *Fetcher) sourcesOf(ctx context.Context, id backend.CollectionID,
) (_ []source.Remembered, retired bool, _ error) {
	if f.Workspace == nil {
		r, err := f.Backend.CurrentVersion(ctx, id)
		if err != nil && !errors.Is(err, backend.ErrNotFound) {
			return nil, false, err
		}
		sources, err := source.Of(f.root, id, r.Assets)
		return sources, false, err
	}
	h, err := upstream.Latest(ctx, f.Workspace, id)
	if err != nil || h.Current == nil {
		return nil, false, err
	}
	record, err := h.Record(ctx, h.Current)
	if err != nil {
		return nil, false, err
	}
	sources, err := source.Of(f.root, id, record.Assets.Public())
	return sources, h.Marks.Retirement() != nil, err
}

// fetch puts a source in a folder of its own, unless it still has the revision.
func (f *Fetcher) fetch(ctx context.Context, id backend.CollectionID, from *source.Source, revision string,
) (*source.Result, error) {
	dir, err := os.MkdirTemp(f.scratch, "")
	if err != nil {
		return nil, err
	}
	r, err := from.Fetch(ctx, dir, path.Base(string(id)), revision)
	if err != nil {
		_ = os.RemoveAll(dir) // Close tries again.
	}
	return r, ofSource(id, from.Name, err)
}

// discard frees the space of what was fetched for one collection, before the next one's turn.
func discard(fetched []*source.Result) {
	for _, r := range fetched {
		if r.Path != "" {
			_ = os.RemoveAll(filepath.Dir(r.Path)) // Close tries again.
		}
	}
}

// publishFetched publishes what was fetched beside any files in opts, and remembers where it came from.
func (f *Fetcher) publishFetched(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions, fetched []*source.Result,
) (backend.PublishResult, error) {
	opts, err := withFetched(opts, fetched)
	if err != nil {
		return backend.PublishResult{}, err
	}
	done, err := f.Backend.Publish(ctx, id, opts)
	if opts.DryRun || !stands(err) {
		return done, f.explain(err)
	}
	if opts.Input.Layer != nil {
		for _, r := range fetched {
			r.Revision = "" // The file's other layers were not read, so the revision is not theirs.
		}
	}
	return done, f.explain(errors.Join(err, f.remember(ctx, id, fetched, done.Assets)))
}

// stands reports whether a version was made, though a later step may have failed.
func stands(err error) bool { return err == nil || errors.Is(err, backend.ErrPostAdd) }

// withFetched returns options that also publish what was fetched.
func withFetched(opts backend.PublishOptions, fetched []*source.Result) (backend.PublishOptions, error) {
	assets := map[string]string{}
	maps.Copy(assets, opts.Assets)
	opts.Assets = assets
	for _, r := range fetched {
		if r.Path == "" {
			continue
		}
		if assets[r.Name] != "" {
			return opts, fault.Errorf(backend.ErrInvalid,
				"two sources would both be the asset %q; name each with NAME=ADDRESS", r.Name)
		}
		assets[r.Name] = r.Path
		opts.Fetched = append(opts.Fetched, r.Fetch())
		opts.FetchedKey = r.Key
	}
	return opts, nil
}

func (f *Fetcher) remember(
	ctx context.Context, id backend.CollectionID, fetched []*source.Result, assets []backend.Asset,
) error {
	ctx, stop := store.Linger(ctx)
	defer stop()
	if err := source.Remember(ctx, f.root, id, f.Branch, fetched, assets); err != nil {
		return fault.Errorf(backend.ErrPostAdd, "%s stands, but its source could not be remembered: %w", id, err)
	}
	return nil
}
