package pull

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"portolan/internal/base/digest"
	"portolan/internal/format/columns"
	"portolan/internal/remote/store"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
	"portolan/internal/site/versionsfile"
)

// This file finds out what the output folder has of an incremental asset, so that only the steps from there
// need be downloaded.

// localRows is a file from an earlier pull that has the rows which that published.
type localRows struct {
	dataset.File
	href string
	lockedFile
	meanings rowset.Meanings
}

// checkSet refuses a set that could lead outside the remote, or that no release would write.
func checkSet(set *rowset.Described) (err error) {
	defer func() {
		if recover() != nil { // arrow-go panics at a type that Parquet does not have.
			err = errors.New("its columns are not sound")
		}
	}()
	if set.Set == nil || len(set.Fields) == 0 {
		return errors.New("it has no pieces or no columns")
	}
	canon.Table(set.Fields, set.Meanings, nil)
	for _, f := range set.Files() {
		if !store.ValidKey(f.Key) || !sha256Hex.MatchString(f.SHA256) || f.Size < 0 {
			return fmt.Errorf("its file %.200q is not a plain path with a SHA-256 and a size", f.Key)
		}
	}
	counts := []int64{0}
	for _, p := range set.Pieces {
		counts = append(counts, p.Rows, p.DeadRows)
	}
	if set.Step != nil {
		counts = append(counts, set.Step.GoneRows)
	}
	if slices.Min(counts) < 0 || slices.Max(counts) > math.MaxUint32 {
		return errors.New("it counts its rows wrongly")
	}
	return nil
}

// findLocal returns the file that a pull of an incremental asset can start from, or nil. That is the one
// at its place, or the only one that the last pull had under another name.
func (t transfer) findLocal(ctx context.Context, wanted file, previous Locked) (*localRows, error) {
	href := wanted.href
	others := previous.incremental()
	if len(others) == 1 && previous.Files[href].Rows == "" {
		href = others[0]
	}
	path, err := t.dir.Path(href)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // The plan of changes reports what is in the way.
	}
	local := &localRows{href: href, lockedFile: previous.Files[href]}
	sum, err := digest.File(ctx, path)
	if err != nil {
		return nil, err
	}
	local.File, err = rowset.Local(ctx, path)
	if err == nil && (sum != local.SHA256 || local.lockedFile.Rows == "") {
		local.lockedFile = lockedFile{SHA256: sum, Size: info.Size()}
		local.lockedFile.Rows, err = rowset.DigestOfFile(ctx, path)
	}
	if err != nil { // It is not Parquet, and so it has been edited or is an ordinary asset.
		return nil, ctx.Err()
	}
	local.meanings = rowset.MeaningsOf(local.Footer)
	return local, nil
}

// is reports whether the local file already has the rows and the columns of the wanted one.
func (l *localRows) is(wanted file) bool {
	if l == nil || l.href != wanted.href || l.lockedFile.Rows != wanted.Rows {
		return false
	}
	if l.Columns != "" {
		return l.Columns == wanted.Columns
	}
	// Another machine wrote the lockfile, and its file has the same rows in other bytes.
	own := rowset.Described{Set: &rowset.Set{Meanings: l.meanings}, Fields: l.Fields}
	sameName := func(a, b columns.Field) bool { return a.Name == b.Name }
	return slices.EqualFunc(own.Fields, wanted.set.Fields, sameName) && wanted.set.Continues(own)
}

// settleRows looks at what the folder has of each incremental asset. One that is there gets the hash of
// its file, and any other a route. It adds to replaceable the files that hold published rows.
func (t transfer) settleRows(ctx context.Context, entry versionsfile.Entry, files []file, previous Locked,
	replaceable map[string]bool,
) error {
	for i := range files {
		f := &files[i]
		if f.set == nil {
			continue
		}
		local, err := t.findLocal(ctx, *f, previous)
		if err != nil {
			return err
		}
		if local.is(*f) {
			f.SHA256, f.Size = local.SHA256, local.Size
		}
		if local == nil {
			continue
		}
		rows := local.lockedFile.Rows
		if rows == f.Rows || rows == previous.Files[local.href].Rows {
			replaceable[local.SHA256] = true
		}
		if f.SHA256 == "" && f.set.CoveredBy(local.Fields) {
			f.route, err = t.findRoute(ctx, entry, *f, local, previous.Version)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// cost returns the bytes that a pull must download for a file.
func (f file) cost() int64 {
	switch {
	case f.route != nil:
		return f.route.size()
	case f.set != nil:
		return f.set.Size()
	}
	return f.Size
}
