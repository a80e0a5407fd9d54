package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
)

// Clouds is what differs between S3, GCS and Azure. Package clouds implements it. That is kept
// apart because their clients take seconds to link, which most tests can do without.
type Clouds interface {
	// Open connects to the bucket that u names, with the opener's settings.
	Open(ctx context.Context, o *Opener, u *url.URL) (*blob.Bucket, error)

	// RevisionOf returns what IfMatch takes.
	RevisionOf(attributes *blob.Attributes) string

	// RevisionRead is RevisionOf for an object that is being read. It is empty if the server sent none.
	RevisionRead(r *blob.Reader) string

	// IfMatch makes a write depend on the object's revision, which gocloud cannot.
	IfMatch(revision string) func(as func(any) bool) error

	// StatusOf returns the HTTP status behind an error and a short cause, or 0 if there was no answer.
	StatusOf(err error) (status int, cause string)
}

var clouds Clouds

// UseClouds lets buckets be opened. Package clouds calls it when it is imported.
func UseClouds(c Clouds) { clouds = c }

func (o *Opener) openBucket(ctx context.Context, u *url.URL) (*bucket, error) {
	if clouds == nil {
		return nil, errors.New("this program does not import package clouds")
	}
	opened, err := clouds.Open(ctx, o, u)
	unconditional := o.Properties["single-publisher"] == "true"
	return &bucket{blob: opened, root: u.Scheme + "://" + u.Host, unconditional: unconditional}, err
}

// bucket is a store in S3, GCS or Azure.
type bucket struct {
	blob *blob.Bucket
	root string // It is the bucket's address, such as s3://name.

	unconditional  bool        // Conditions are checked here, and are not sent.
	wantsBareETags atomic.Bool // The server has refused a true ETag in quotes.
}

func (b *bucket) Location(key string) string { return strings.TrimSuffix(b.root+"/"+key, "/") }

func (b *bucket) explain(ctx context.Context, key string, err error) error {
	if err == nil || ctx.Err() != nil {
		return stopped(ctx, b.Location(key), err)
	}
	status, cause := clouds.StatusOf(err)
	if status == 0 {
		cause = networkCause(err)
	}
	return &failure{location: b.Location(key), status: status, cause: cause, final: true}
}

func (b *bucket) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	r, err := b.blob.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		return nil, b.explain(ctx, key, err)
	}
	return revised{r, clouds.RevisionRead(r)}, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (Info, error) {
	attributes, err := b.blob.Attributes(ctx, key)
	if err != nil {
		return Info{}, b.explain(ctx, key, err)
	}
	return Info{Size: attributes.Size, Revision: clouds.RevisionOf(attributes), Modified: attributes.ModTime}, nil
}

func (b *bucket) Put(ctx context.Context, key string, body io.Reader, opts PutOptions) error {
	if opts.Expect == nil {
		return b.write(ctx, key, body, opts.Size, writerOptions(opts))
	}
	if b.unconditional {
		if err := checkRevision(ctx, b, key, *opts.Expect); err != nil {
			return err
		}
		return b.write(ctx, key, body, opts.Size, writerOptions(opts))
	}
	var err error
	if *opts.Expect == "" {
		options := writerOptions(opts)
		options.IfNotExist = true
		err = b.write(ctx, key, body, opts.Size, options)
	} else {
		err = b.replace(ctx, key, body, opts)
	}
	f, refused := errors.AsType[*failure](err)
	if refused && f.lostRace(*opts.Expect != "") {
		return fmt.Errorf("%s: %w", b.Location(key), ErrChanged)
	}
	return err
}

// replace writes over the revision that opts expects. HTTP puts an ETag in quotes, but
// Ceph and Spaces match it only without them. Such a server is known by its refusal of
// an ETag that the object still has.
func (b *bucket) replace(ctx context.Context, key string, body io.Reader, opts PutOptions) error {
	quoted := *opts.Expect
	bare := strings.Trim(quoted, `"`)
	options := writerOptions(opts)
	if b.wantsBareETags.Load() {
		options.BeforeWrite = clouds.IfMatch(bare)
		return b.write(ctx, key, body, opts.Size, options)
	}
	options.BeforeWrite = clouds.IfMatch(quoted)
	refusal := b.write(ctx, key, body, opts.Size, options)
	f, refused := errors.AsType[*failure](refusal)
	if !refused || f.status != http.StatusPreconditionFailed || !strings.HasPrefix(b.root, "s3:") {
		return refusal
	}
	now, err := b.Stat(ctx, key)
	if err != nil || now.Revision != quoted {
		return refusal
	}
	b.wantsBareETags.Store(true)
	document, ok := body.(*bytes.Reader)
	if !ok {
		// A stream cannot be read twice. Its writer tries again, as after any lost race.
		return refusal
	}
	return b.replace(ctx, key, io.NewSectionReader(document, 0, document.Size()), opts)
}

func writerOptions(opts PutOptions) *blob.WriterOptions {
	const leastPart, mostParts = 8 << 20, 9_000 // S3 allows 10,000 parts.
	options := &blob.WriterOptions{
		ContentType:    opts.ContentType,
		CacheControl:   "no-cache",
		BufferSize:     int(max(leastPart, opts.Size/mostParts)),
		MaxConcurrency: 3,
	}
	if opts.Immutable {
		options.CacheControl = "public, max-age=31536000, immutable"
	}
	return options
}

// writePatience is how long a write may go without reading its body. That is the only sign of life that the
// clients give, and they read none of it while they send the parts that they hold.
func writePatience(size int64, options *blob.WriterOptions) time.Duration {
	const leastBytesPerSecond = 16 << 10
	held := min(max(size, 0), int64(options.BufferSize)*int64(options.MaxConcurrency+1))
	return 5*time.Minute + time.Duration(held/leastBytesPerSecond)*time.Second
}

func (b *bucket) write(ctx context.Context, key string, body io.Reader, size int64, options *blob.WriterOptions) error {
	writing, alive, cancel := watch(ctx, writePatience(size, options))
	defer cancel()
	w, err := b.blob.NewWriter(writing, key, options)
	if err != nil {
		return b.explain(ctx, key, err)
	}
	_, copyErr := io.Copy(w, Counting(body, func(int64) { alive() }))
	if copyErr == nil {
		return b.explain(writing, key, w.Close())
	}
	if writing.Err() != nil {
		_ = w.Close()
		return b.explain(writing, key, copyErr)
	}
	// Cancelling is what makes a writer drop an unfinished object.
	cancel()
	err = w.Close()
	if err == nil || errors.Is(err, context.Canceled) {
		err = copyErr
	}
	return b.explain(ctx, key, err)
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	err := b.explain(ctx, key, b.blob.Delete(ctx, key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *bucket) List(ctx context.Context, dir string) (map[string]int64, error) {
	sizes := map[string]int64{}
	ctx, alive, cancel := watch(ctx, patience)
	defer cancel()
	objects := b.blob.List(&blob.ListOptions{Prefix: strings.TrimPrefix(dir+"/", "/")})
	for {
		alive()
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A cut connection wraps the same error.
			return b.withoutFolders(sizes), nil
		}
		if err != nil {
			return nil, b.explain(ctx, dir, err)
		}
		// A console or Hadoop makes an object "name/" for a folder, which is left out.
		if ValidKey(object.Key) {
			sizes[object.Key] = object.Size
		}
	}
}

// withoutFolders drops the folders that Azure lists as empty blobs in an account
// with a hierarchical namespace. Only those with nothing in them can be deleted.
func (b *bucket) withoutFolders(sizes map[string]int64) map[string]int64 {
	if !strings.HasPrefix(b.root, "azblob:") {
		return sizes
	}
	for key := range sizes {
		for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
			if sizes[dir] == 0 {
				delete(sizes, dir)
			}
		}
	}
	return sizes
}
