package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/user"

	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/collection/state"
	"portolan/internal/config"
)

// Author returns who a new version names as its author. That is public, so it is only ever the
// setting "author", and may be empty.
func (f *Folder) Author() string { return f.Config.Get(config.Author) }

// Committer returns the author of commits in the graph. They stay private, so the login name
// stands in for a missing setting.
func (f *Folder) Committer() string {
	if f.Author() != "" {
		return f.Author()
	}
	u, err := user.Current()
	if err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"))
}

// Origin returns what stands for this folder in the ledger, or "" if it has made no change
// yet. It covers the folder's path, so that a copy of the folder counts as somebody else.
func (f *Folder) Origin() (string, error) {
	token, err := os.ReadFile(f.Path(layout.Origin))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return digest.Bytes(append(token, f.Config.Root...))[:8], nil
}

// Sign returns who makes a change here. It gives the folder an origin if it has none.
func (w *Workspace) Sign(ctx context.Context) (state.Signature, error) {
	origin, err := w.Origin()
	if err == nil && origin == "" && !w.Rehearsing() {
		origin, err = w.makeOrigin(ctx)
	}
	return state.Signature{Author: w.Author(), Origin: origin}, err
}

func (f *Folder) makeOrigin(ctx context.Context) (string, error) {
	unlock, err := durable.Lock(ctx, f.Path(layout.Locks+"/origin.lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	origin, err := f.Origin()
	if err != nil || origin != "" { // Another process was first.
		return origin, err
	}
	if err := durable.WriteFile(f.Path(layout.Origin), []byte(durable.Token())); err != nil {
		return "", err
	}
	return f.Origin()
}
