package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/upstream"
	"portolan/internal/config"
	"portolan/internal/format/spool"
	"portolan/internal/remote/store"
	"portolan/internal/source"
)

// fetcher is a session that publishes from addresses. The caller closes it.
type fetcher struct {
	*session
	env     source.Env
	scratch string
	inside  *regexp.Regexp // It matches the part of a fetched file's path that would only confuse.
}

// openFetcher opens the catalog whose settings are loaded.
func (s *session) openFetcher() (*fetcher, error) {
	scratch, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return nil, err
	}
	f := &fetcher{session: s, scratch: scratch}
	f.inside = regexp.MustCompile(regexp.QuoteMeta(scratch) + `[/\\]\d+[/\\]`)
	f.env = source.Env{
		Setting: s.config.Get, Buckets: &store.Opener{Properties: s.config.S3(), Anonymous: true},
		Warn: s.printer.Warn, Progress: s.printer.Progress,
	}
	opts := s.options()
	opts.Warn = func(note string) { s.printer.Warn(f.tidy(note)) }
	if err := s.openWith(opts); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *fetcher) close() {
	if err := errors.Join(f.env.Buckets.Close(), os.RemoveAll(f.scratch)); err != nil {
		f.printer.Warn(fmt.Sprintf("what was fetched could not be tidied away: %v", err))
	}
}

func (f *fetcher) tidy(text string) string {
	return strings.ReplaceAll(f.inside.ReplaceAllString(text, ""), spool.Extension, ".parquet")
}

// tidied is an error whose text has been through tidy.
type tidied struct {
	error
	text string
}

func (t tidied) Error() string { return t.text }
func (t tidied) Unwrap() error { return t.error }

func (f *fetcher) explain(err error) error {
	if err == nil {
		return nil
	}
	return tidied{err, f.tidy(err.Error())}
}

// sourcesOf returns the sources of the version that the next publish will follow. A colleague may have
// changed them in one that only the remote has.
func (f *fetcher) sourcesOf(id backend.CollectionID) (_ []source.Remembered, retired bool, _ error) {
	if f.workspace == nil {
		r, err := f.backend.CurrentVersion(f.ctx, id)
		if err != nil && !errors.Is(err, backend.ErrNotFound) {
			return nil, false, err
		}
		sources, err := source.Of(f.config.Root, id, r.Assets)
		return sources, false, err
	}
	h, err := upstream.Latest(f.ctx, f.workspace, id)
	if err != nil || h.Current == nil {
		return nil, false, err
	}
	record, err := h.Record(f.ctx, h.Current)
	if err != nil {
		return nil, false, err
	}
	sources, err := source.Of(f.config.Root, id, record.Assets.Public())
	return sources, h.Marks.Retirement() != nil, err
}

// ofSource says which source an error is of. It gives no address, which may be private.
func ofSource(id backend.CollectionID, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the source of %s: %w", path.Join(string(id), name), err)
}

func (f *fetcher) fetch(id backend.CollectionID, from *source.Source, revision string) (*source.Result, error) {
	dir, err := os.MkdirTemp(f.scratch, "")
	if err != nil {
		return nil, err
	}
	r, err := from.Fetch(f.ctx, dir, path.Base(string(id)), revision)
	if err != nil {
		_ = os.RemoveAll(dir) // Closing tries again.
	}
	return r, ofSource(id, from.Name, err)
}

func discard(fetched []*source.Result) {
	for _, r := range fetched {
		if r.Path != "" {
			_ = os.RemoveAll(filepath.Dir(r.Path)) // Closing the fetcher tries again.
		}
	}
}

// withFetched returns options that also publish what was fetched.
func withFetched(opts backend.PublishOptions, fetched []*source.Result) (backend.PublishOptions, error) {
	assets := map[string]string{}
	maps.Copy(assets, opts.Assets)
	opts.Assets, opts.Fetched = assets, nil
	for _, r := range fetched {
		if r.Path == "" {
			continue
		}
		if assets[r.Name] != "" {
			return opts, fault.Errorf(backend.ErrInvalid,
				"two sources would both be the asset %q; name each with NAME=ADDRESS", r.Name)
		}
		assets[r.Name], opts.Fetched = r.Path, append(opts.Fetched, r.Fetch())
		opts.FetchedKey = r.Key
	}
	return opts, nil
}

// publishFetched publishes what was fetched beside any files in opts, and remembers where it came from.
func (f *fetcher) publishFetched(
	ctx context.Context, id backend.CollectionID, opts backend.PublishOptions, fetched []*source.Result,
) (publication, error) {
	opts, err := withFetched(opts, fetched)
	if err != nil {
		return publication{}, err
	}
	done, err := f.publish(ctx, id, opts)
	if stands(err) && !opts.DryRun {
		err = errors.Join(err, f.remember(done, opts, fetched))
	}
	return done, f.explain(err)
}

func (f *fetcher) remember(done publication, opts backend.PublishOptions, fetched []*source.Result) error {
	fetched = slices.Clone(fetched)
	for i, r := range fetched {
		if opts.Input.Layer != nil { // The file's other layers were not read, so the revision is not theirs.
			fetched[i] = new(*r)
			fetched[i].Revision = ""
		}
	}
	ctx, stop := store.Linger(f.ctx)
	defer stop()
	branch := cmp.Or(f.ref, f.config.Get(config.Ref), backend.DefaultBranch)
	if err := source.Remember(ctx, f.config.Root, done.Collection, branch, fetched, done.assets); err != nil {
		return fault.Errorf(backend.ErrPostAdd, "%s stands, but its source could not be remembered: %w", done.Collection, err)
	}
	return nil
}
