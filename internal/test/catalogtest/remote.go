package catalogtest

import (
	"path/filepath"
	"testing"

	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

// Remote is a store, and a catalog that uploads to it.
type Remote struct {
	*Catalog
	Address string
	Files   store.Store
}

// NewRemote returns a new catalog whose remote is a new folder.
func NewRemote(t *testing.T) Remote { return RemoteAt(t, filepath.Join(t.TempDir(), "remote")) }

// RemoteAt returns a new catalog whose remote is at an address.
func RemoteAt(t *testing.T, address string) Remote {
	opener := new(store.Opener)
	t.Cleanup(func() { testenv.Must(t, opener.Close()) })
	files, err := opener.OpenLocation(t.Context(), address)
	testenv.Must(t, err)
	return Remote{New(t, Settings{"remote": address}), address, files}
}

// Tree returns every file on the remote.
func (r Remote) Tree() map[string]string {
	sizes, err := r.Files.List(r.T.Context(), "")
	testenv.Must(r.T, err)
	files := map[string]string{}
	for key := range sizes {
		data, err := store.Read(r.T.Context(), r.Files, key)
		testenv.Must(r.T, err)
		files[key] = string(data)
	}
	return files
}

// Write puts a file on the remote.
func (r Remote) Write(key, content string) {
	opts := store.PutOptions{ContentType: "text/plain"}
	testenv.Must(r.T, store.Write(r.T.Context(), r.Files, key, []byte(content), opts))
}

// NewClone returns a clone of the remote.
func (r Remote) NewClone() *Catalog {
	c := New(r.T, Settings{"remote": r.Address})
	_, err := c.Clone(r.T.Context(), r.Address)
	testenv.Must(r.T, err)
	return c
}

// Offline returns the same catalog without its remote.
func (r Remote) Offline() *Catalog { return Open(r.T, r.Dir, nil) }
