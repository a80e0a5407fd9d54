package relocate

import (
	"context"
	"maps"
	"path"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

// A purge of features replaces a version's record and its manifest list where they are. This file has
// what the copies of a table must do about that.

// ErasedLabel is in the name of each manifest that such a purge wrote. The manifest names files where
// the table was then, whichever metadata leads to it.
const ErasedLabel = "erased"

// folderOf returns the folder that a manifest's files are in.
func (j *Job) folderOf(manifest string) string {
	dir, name := path.Split(manifest)
	if strings.Contains(name, "-"+ErasedLabel) {
		return strings.TrimSuffix(dir, "/metadata/")
	}
	return j.oldFolder
}

// IsList reports whether a key is that of a manifest list.
func IsList(key string) bool { return strings.HasPrefix(key, "metadata/snap-") }

// ForgetReplaceable takes the records and the manifest lists out of a list of files, so that they are copied again.
func ForgetReplaceable(present map[string]int64) {
	record, _, _ := strings.Cut(layout.Record, "%")
	maps.DeleteFunc(present, func(key string, _ int64) bool { return IsList(key) || strings.HasPrefix(key, record) })
}

// Spread copies manifest lists over their twins from other locations, which older metadata names.
func Spread(ctx context.Context, files store.Store, lists ...string) error {
	present, err := files.List(ctx, "metadata")
	if err != nil {
		return err
	}
	newest := map[string]string{}
	for _, list := range lists {
		newest[FirstName(list)] = list
	}
	for key := range present {
		list := newest[FirstName(key)]
		if list == "" || list == key {
			continue
		}
		data, err := store.Read(ctx, files, list)
		if err != nil {
			return err
		}
		err = store.Write(ctx, files, key, data, store.PutOptions{ContentType: mediatype.Avro, Immutable: true})
		if err != nil {
			return err
		}
	}
	return nil
}
