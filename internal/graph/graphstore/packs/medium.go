package packs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/retry"
	"portolan/internal/remote/store"
)

// Medium holds named objects. A read sees every write that was answered before it
// began. No error of a medium has credentials in it.
type Medium interface {
	// Prepare makes the medium ready for its first write, or says why it cannot be used.
	Prepare(ctx context.Context) error

	// Read returns an object and its revision, or nil if there is none.
	Read(ctx context.Context, name string) (data []byte, revision string, err error)

	// Write stores an object durably. If expect is not nil, it fails with store.ErrChanged
	// unless the object has that revision. An empty revision means that it must not exist.
	Write(ctx context.Context, name string, data []byte, expect *string) error

	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, name string) error

	// List returns the whole names of the objects in a folder, or of all for "".
	List(ctx context.Context, folder string) ([]string, error)

	// Largest returns the most bytes that one object may have.
	Largest() int

	// String names the medium.
	String() string

	Close() error
}

// Connector returns the database at a URI. properties are the catalog's Iceberg properties.
type Connector func(ctx context.Context, uri string, properties map[string]string) (Medium, error)

var connectors = map[string]Connector{}

// Register lets Connect reach a kind of database. Its package calls it when it is imported.
// Those are kept apart because their clients take seconds to link, which most tests can do without.
func Register(scheme string, connect Connector) { connectors[scheme] = connect }

// Connect returns the database at a URI such as dynamodb://TABLE or mongodb://HOST/DB.
func Connect(ctx context.Context, uri string, properties map[string]string) (Medium, error) {
	scheme, _, _ := strings.Cut(uri, "://")
	connect := connectors[scheme]
	if connect == nil {
		return nil, fmt.Errorf("this program does not import the client of %.20s databases", scheme)
	}
	return connect(ctx, uri, properties)
}

// Bucket returns a folder or a bucket as a medium. properties are those of a store.Opener.
func Bucket(ctx context.Context, at store.Address, properties map[string]string) (Medium, error) {
	if at.IsWeb() {
		return nil, fault.Errorf(backend.ErrUnsupported, "%s can only be read; use a folder, s3://, gs:// or azblob://", at)
	}
	opener := &store.Opener{Properties: maps.Clone(properties)}
	// A graph has several writers, whatever is said of the remote.
	delete(opener.Properties, "single-publisher")
	files, err := opener.Open(ctx, at)
	if err != nil {
		return nil, err
	}
	return bucket{files, opener}, nil
}

type bucket struct {
	files  store.Store
	opener *store.Opener
}

func (b bucket) Prepare(ctx context.Context) error {
	key := store.ProbeKey()
	defer store.DeleteAll(ctx, b.files, []string{key})
	err := store.TryConditions(ctx, b.files, key)
	if errors.Is(err, store.ErrUnconditional) {
		return fault.Errorf(backend.ErrUnsupported,
			"%s does not honour conditional writes, so members could overwrite each other's commits; use another store", b)
	}
	return err
}

func (b bucket) Read(ctx context.Context, name string) ([]byte, string, error) {
	return store.ReadAtOnce(ctx, b.files, name)
}

func (b bucket) Write(ctx context.Context, name string, data []byte, expect *string) error {
	options := store.PutOptions{ContentType: "application/octet-stream", Expect: expect}
	// In a folder, Tidy may delete the temporary file of a write that is under way.
	again := retry.Policy{Tries: store.Attempts, Retryable: func(err error) bool { return errors.Is(err, fs.ErrNotExist) }}
	return retry.Do(ctx, again, func() error { return store.Write(ctx, b.files, name, data, options) })
}

func (b bucket) Delete(ctx context.Context, name string) error { return b.files.Delete(ctx, name) }

func (b bucket) List(ctx context.Context, folder string) ([]string, error) {
	sizes, err := b.files.List(ctx, folder)
	return slices.Collect(maps.Keys(sizes)), err
}

// Largest keeps an object to one request: a larger one would be uploaded in parts.
func (b bucket) Largest() int { return 7 << 20 }

func (b bucket) String() string { return b.files.Location("") }

func (b bucket) Close() error { return b.opener.Close() }
