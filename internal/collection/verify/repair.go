package verify

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/upload"
	"portolan/internal/collection/upstream"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
)

// repair replaces a data file only with a copy that has the right hash. Other files are
// deleted and made again.
func (a *audit) repair(ctx context.Context) error {
	done, err := a.ws.Writing(ctx)
	if err != nil {
		return err
	}
	defer done()

	var stored, derived []finding
	for _, f := range a.findings {
		switch {
		case f.in == nil:
		case f.Derived:
			derived = append(derived, f)
		default:
			stored = append(stored, f)
		}
	}
	if a.remote != nil {
		err = a.repairRemote(ctx, stored, derived)
		return errors.Join(err, upload.AfterChange(ctx, a.ws, a.id, mirror.Options{Thorough: true}))
	}
	err = deleteDerived(ctx, derived)
	if len(stored) > 0 {
		err = errors.Join(err, a.repairCatalog(ctx, stored))
	}
	return errors.Join(err, derive.Refresh(ctx, a.ws, a.id))
}

// deleteDerived deletes files so that they are written again. A collection's two main documents are written over.
func deleteDerived(ctx context.Context, findings []finding) (err error) {
	for _, f := range findings {
		name := path.Base(f.file.Key)
		if name != layout.Collection && name != layout.Versions {
			err = errors.Join(err, f.in.Delete(ctx, f.file.Key))
		}
	}
	return err
}

// isManifest reports whether a file names locations, and so differs between the two copies.
func (f finding) isManifest() bool { return f.file.Size < 0 && path.Ext(f.file.Key) != ".json" }

// copyFrom replaces a data file or a record.
func (f finding) copyFrom(ctx context.Context, from store.Store) error {
	key := f.file.Key
	opts := store.PutOptions{ContentType: mediatype.Of(key), Immutable: true}
	if f.file.Size >= 0 {
		return store.Copy(ctx, from, f.file, f.in, key, opts, func(int64) {})
	}
	record, err := store.Read(ctx, from, key)
	if err != nil || !json.Valid(record) {
		return err
	}
	return store.Write(ctx, f.in, key, record, opts)
}

// repairRemote replaces the remote's damaged data, and deletes what the upload that follows will write again.
func (a *audit) repairRemote(ctx context.Context, stored, derived []finding) error {
	h, err := a.ws.LoadIssued(ctx, a.id)
	if err != nil || a.head == nil {
		return err
	}
	var failures []error
	for _, f := range stored {
		if f.isManifest() {
			derived = append(derived, f)
		} else {
			failures = append(failures, f.copyFrom(ctx, h.Table.Files))
		}
	}
	// Nothing is uploaded to a remote that has moved on.
	if !mirror.Compare(upstream.HistoryOf(a.ws, h), upstream.History(a.head)).RemoteLeads {
		failures = append(failures, a.deleteOwn(ctx, derived))
	}
	return errors.Join(failures...)
}

// deleteOwn is deleteDerived on a remote, where the file at an asset's address may be somebody else's.
func (a *audit) deleteOwn(ctx context.Context, findings []finding) error {
	tracker, err := a.remote.Site(a.remote.Store).Track(ctx, string(a.id), nil)
	if err != nil {
		return err
	}
	isStrangers := func(f finding) bool {
		name := strings.TrimPrefix(f.file.Key, a.id.Href(""))
		return f.Derived && !layout.Reserved(name) && !tracker.Owns(name)
	}
	return deleteDerived(ctx, slices.DeleteFunc(findings, isStrangers))
}

func (a *audit) repairCatalog(ctx context.Context, findings []finding) error {
	remote, err := a.ws.Remote(ctx)
	if err != nil {
		return err
	}
	if remote == nil {
		return errors.New("there is no remote to fetch from; restore the files from a backup, " +
			"or publish the originals again with --allow unchanged")
	}
	theirs, err := upstream.Read(ctx, remote.Store, a.id)
	if err != nil {
		return err
	}
	for _, f := range findings {
		if !f.isManifest() {
			err = errors.Join(err, f.copyFrom(ctx, theirs.Table.Files))
		}
	}
	if slices.ContainsFunc(findings, finding.isManifest) {
		err = errors.Join(err, a.takeManifests(ctx, theirs, findings))
	}
	return err
}

// takeManifests makes the table the remote's again. A manifest cannot be fetched alone,
// because the remote's has other locations, and so another length.
func (a *audit) takeManifests(ctx context.Context, theirs *upstream.Table, findings []finding) error {
	ours, err := a.ws.LoadIssued(ctx, a.id)
	if err != nil {
		return err
	}
	if ours.Unreleased() || mirror.Compare(upstream.History(ours), upstream.History(theirs.Head)).HasDrift() {
		return errors.New("manifests can be fetched only while the remote has just what the catalog has; " +
			"restore them from a backup, or prune those versions")
	}
	for _, f := range findings {
		key := f.file.Key
		if relocate.FirstName(key) != key { // The fetched one will have this name.
			if err := f.in.Delete(ctx, key); err != nil {
				return err
			}
		}
	}
	return catchup.Reimport(ctx, a.ws, ours, theirs)
}
