package reconcile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/site"
)

// This file remembers, in the catalog's folder, how things stood when both sides last agreed.

// agreement has the values that both sides last agreed on, by the names of their edits.
type agreement struct {
	own    map[string]string // These are as of the collection's last upload.
	shared map[string]string // All collections share these, and the upload of any one sets them.
}

func (a agreement) of(edit site.Edit) string {
	if was, known := a.shared[edit.Name]; known && edit.Shared {
		return was
	}
	return a.own[edit.Name]
}

func (r Sides) agreedFile(id backend.CollectionID) string {
	return filepath.Join(r.StateDir(), digest.Bytes([]byte(id))[:16]+".json")
}

func (r Sides) readAgreed(id backend.CollectionID) (agreement, error) {
	a := agreement{own: map[string]string{}, shared: map[string]string{}}
	return a, errors.Join(readState(r.agreedFile(id), &a.own), readState(r.agreedFile(""), &a.shared))
}

// agree remembers that the catalog has seen the remote's side of some edits.
func (r Sides) agree(id backend.CollectionID, edits []site.Edit) error {
	a, err := r.readAgreed(id)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		a.own[edit.Name] = edit.Remote
		if edit.Shared {
			a.shared[edit.Name] = edit.Remote
		}
	}
	return errors.Join(writeState(r.agreedFile(id), a.own), writeState(r.agreedFile(""), a.shared))
}

// readState reads a file in which the catalog remembers something of its remote. If that is
// missing or damaged nothing is remembered, and so every difference counts as a conflict.
func readState(file string, into any) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_ = json.Unmarshal(data, into)
	return err
}

func writeState(file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	old, _ := os.ReadFile(file) // One that cannot be read is replaced.
	if bytes.Equal(old, data) {
		return nil
	}
	return durable.Replace(file, data)
}
