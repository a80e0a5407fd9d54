package release

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/iceberg-go"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/store"
)

// This file makes the data files that an engine wrote fit to be pulled.
//
// A reader of a table finds columns by ID, and takes geometry's CRS from nowhere. A
// reader of a file has only the file, so its names must be the table's, and it must
// say that it is GeoParquet.

// engineTable is a table as an engine has left it. Its close removes the copies that it makes.
type engineTable struct {
	*tables.Table
	fields  []columns.Field // its current columns, with their IDs and their geometry
	scratch string          // a folder for copies
	// fetch puts a file in the table's store, if it is only on the remote.
	fetch func(ctx context.Context, key string) error

	copies     []string
	downloaded map[string]string // the paths of the copies that were downloaded, by key
	meanings   map[int]parquetfile.Meaning
}

// need is what a file lacks.
type need int

// These are the needs.
const (
	needsNothing need = iota
	needsGeo          // its footer lacks GeoParquet metadata
	needsRewrite      // its columns are not the table's, or it has lost rows
)

// close removes the copies.
func (t *engineTable) close() {
	for _, path := range t.copies {
		_ = os.Remove(path) // The gc command removes any copy that is left.
	}
}

func (t *engineTable) newCopy() string {
	t.copies = append(t.copies, filepath.Join(t.scratch, durable.Token()+".parquet"))
	return t.copies[len(t.copies)-1]
}

// local returns the path of one of the table's files on this machine, downloading it if need be.
func (t *engineTable) local(ctx context.Context, f iceberg.DataFile) (string, error) {
	key, inside := location.Within(f.FilePath(), fence.Folder(t.Metadata))
	if !inside {
		return "", fault.Errorf(backend.ErrUnsupported, "the table of %s names %s, which is outside its folder; "+
			"have the engine rewrite that file", t.ID, f.FilePath())
	}
	if path := t.downloaded[key]; path != "" {
		return path, nil
	}
	if err := t.fetch(ctx, key); err != nil {
		return "", err
	}
	info, err := t.Files.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size != f.FileSizeBytes()) {
		return "", fault.Errorf(backend.ErrDamaged, "the table of %s names %s, which is missing or has another size; "+
			"write those rows again, or roll back", t.ID, f.FilePath())
	}
	if err != nil {
		return "", err
	}
	if folder, local := t.Files.(store.Folder); local {
		return folder.Path(key)
	}
	if t.downloaded == nil {
		t.downloaded = map[string]string{}
	}
	path := t.newCopy()
	t.downloaded[key] = path
	file := store.File{Key: key, Size: f.FileSizeBytes()}
	scratch := store.Folder(t.scratch)
	return path, store.Copy(ctx, t.Files, file, scratch, filepath.Base(path), store.PutOptions{}, func(int64) {})
}

// learn reads how a stored file says that its geometry is to be read, for the copies to
// say the same. was is the schema that the file was stored with.
func (t *engineTable) learn(ctx context.Context, data store.Store, key string, size int64, was []columns.Field) error {
	file, err := parquetfile.Open(store.ReaderAt(ctx, data, key), size)
	if err != nil {
		return fmt.Errorf("%s: %w", data.Location(key), err)
	}
	t.meanings = map[int]parquetfile.Meaning{}
	for _, f := range was {
		t.meanings[f.ID] = file.Meaning(f.Name)
	}
	return nil
}

// examine says what a data file lacks. file is nil if it could not be
// published as it is.
func (t *engineTable) examine(file *parquetfile.File, f iceberg.DataFile) need {
	table := parquetfile.Bind(t.fields)
	if file == nil || !file.HasIDs(table) {
		return needsRewrite
	}
	own := parquetfile.Bind(file.Fields)
	if len(own) < len(table) && len(f.Partition()) > 0 { // A missing column may be in the partition's values.
		return needsRewrite
	}
	for path, field := range own {
		if !columns.Holds(table[path], field) {
			return needsRewrite
		}
	}
	for _, field := range file.Fields {
		if t.lacksGeo(file, field, table[field.Name]) {
			return needsGeo
		}
	}
	return needsNothing
}

// lacksGeo reports whether a file says less of a column's geometry than the table does. An engine
// that writes geometry knows its CRS at most, and not its edges or its epoch.
func (t *engineTable) lacksGeo(file *parquetfile.File, own, inTable columns.Field) bool {
	if inTable.Geometry == nil {
		return false
	}
	if own.Geometry == nil {
		return true
	}
	said := file.Meaning(own.Name)
	for key := range t.meanings[inTable.ID] {
		if said[key] == nil && own.Geometry.CRS.Equal(inTable.Geometry.CRS) {
			return true
		}
	}
	return false
}

// write makes a copy with the bytes that fill writes.
func (t *engineTable) write(fill func(*os.File) error) (string, error) {
	path := t.newCopy()
	f, err := durable.Create(path)
	if err != nil {
		return "", err
	}
	return path, errors.Join(fill(f), f.Close())
}

// withGeo returns a copy of the file at path that has the table's geometry metadata.
func (t *engineTable) withGeo(path string, file *parquetfile.File) (string, error) {
	src, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer src.Close()
	isAbsent := func(f columns.Field) bool { return columns.Find(file.Fields, f.Name) == nil }
	geo := parquetfile.GeoKey(slices.DeleteFunc(slices.Clone(t.fields), isAbsent), t.meanings)
	return t.write(func(dst *os.File) error { return file.CopyWithGeo(dst, src, geo) })
}
