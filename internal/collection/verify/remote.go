package verify

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/config"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
	"portolan/internal/site"
)

// checkRemoteHistory reports a remote that lacks some of the catalog's history.
func (a *audit) checkRemoteHistory(ctx context.Context) error {
	ours, err := a.ws.Load(ctx, a.id)
	if isDamage(err) { // The remote's copy can be checked beside a damaged catalog.
		return nil
	}
	if err != nil {
		return err
	}
	c := mirror.Compare(upstream.History(ours), upstream.History(a.head))
	if c.HasDrift() && !c.RemoteLeads {
		index := a.root().Location(a.id.Href(layout.Versions))
		a.report(finding{Problem: backend.Problem{File: index, Message: "the catalog is " + c.Message, Derived: true}})
	}
	return nil
}

// checkCurrentFiles checks the files that a remote has of the current version, under their own names.
func (a *audit) checkCurrentFiles(ctx context.Context, view *site.View) error {
	on, err := a.ws.Config.Switch(config.CurrentFiles)
	if err != nil || !on || !view.Current.Current {
		return err
	}
	check := func(ctx context.Context, asset backend.Asset) error {
		if asset.Incremental {
			return a.checkWhole(ctx, asset, view.Current.Number)
		}
		f := store.File{Key: a.id.Href(asset.Name), Size: asset.Size, SHA256: asset.SHA256}
		message, err := faultOf(ctx, a.root(), &expected{File: f, rows: unknown})
		if message != "" && asset.Stored.Path != "" {
			a.reportDerived(f.Key, message, []string{view.Current.Number})
		}
		return err
	}
	return parallel.Each(ctx, state.FilesAtOnce, view.Current.Assets, check)
}

// checkWhole reads the rows of the one file that a remote has of an incremental asset.
func (a *audit) checkWhole(ctx context.Context, asset backend.Asset, version string) error {
	key := a.id.Href(asset.Name)
	info, err := a.root().Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		a.reportDerived(key, missingFile, []string{version})
		return nil
	}
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	into, file := store.Folder(dir), store.File{Key: key, Size: info.Size}
	err = store.Copy(ctx, a.root(), file, into, "whole", store.PutOptions{}, func(int64) {})
	if err != nil {
		return err
	}
	sum, err := rowset.DigestOfFile(ctx, into.Join("whole"))
	if err != nil || sum != asset.SHA256 {
		a.reportDerived(key, "it does not have the version's rows", []string{version})
	}
	return ctx.Err()
}
