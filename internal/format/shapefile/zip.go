package shapefile

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
)

// ErrGeodatabase marks a zip that holds a File Geodatabase, and no shapefile.
var ErrGeodatabase = rows.Unreadf("it holds a File Geodatabase")

// ZipLayers returns the names of the shapefiles in a zip.
func ZipLayers(_ context.Context, zipPath string, _ rows.Options) ([]string, error) {
	a, err := openArchive(zipPath)
	if err != nil {
		return nil, err
	}
	defer a.file.Close()
	return a.layerNames(), nil
}

// OpenZip opens a shapefile in a .zip or .shz. It unpacks into opts.Scratch.
func OpenZip(ctx context.Context, zipPath string, opts rows.Options) (rows.Table, error) {
	a, err := openArchive(zipPath)
	if err != nil {
		return nil, err
	}
	defer a.file.Close()
	if len(a.layers) == 0 {
		if err := a.verify(ctx, nil); err != nil {
			return nil, err
		}
		i := slices.IndexFunc(a.names(), holdsFeatures)
		if i >= 0 {
			return nil, rows.Unreadf("it holds no shapefile, and %q is not read from a zip; unpack it", a.names()[i])
		}
		return nil, rows.NotDataf("it holds no shapefile")
	}
	t := &table{opts: opts}
	if err := t.openLayer(ctx, a); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *table) openLayer(ctx context.Context, a *archive) error {
	chosen, err := a.choose(t.opts.Layer)
	if err != nil {
		return err
	}
	names, err := sidesIn(a.files, chosen.stem)
	if err != nil {
		return err
	}
	names[mainExtension] = chosen.entry
	t.scratch, err = os.MkdirTemp(t.opts.Scratch, "shapefile-")
	if err != nil {
		return err
	}
	paths := map[string]string{}
	var unpacked []*zip.File
	for _, extension := range partsOpened {
		if name, ok := names[extension]; ok {
			paths[extension] = filepath.Join(t.scratch, "layer"+extension)
			unpacked = append(unpacked, a.entries[name])
			if err := a.unpackTo(ctx, name, paths[extension]); err != nil {
				return err
			}
		}
	}
	t.description.Layer = chosen.name
	if t.opts.Layer != "" {
		t.description.OtherLayers = a.others(chosen)
	}
	if len(t.description.OtherLayers) == 0 {
		if err := a.verify(ctx, unpacked); err != nil {
			return err
		}
		if err := a.enclose(ctx, &t.description.Enclosures, names); err != nil {
			return err
		}
	}
	return t.open(ctx, chosen.entry, paths)
}

// encrypted is a flag of a zip's entry.
const encrypted = 1

type archive struct {
	file    *rows.File
	all     *zip.Reader
	entries map[string]*zip.File // by a name that is only ever shown or compared
	files   sides.Listing
	layers  []layer
	room    uint64 // bytes that may still be unpacked
	limit   uint64
}

// openArchive opens a zip, whose file the caller closes. Unlike [rows.OpenZip] it holds only what is
// unpacked to the limit, as one shapefile may be chosen from many.
func openArchive(zipPath string) (*archive, error) {
	f, err := rows.OpenFile(zipPath)
	if err != nil {
		return nil, err
	}
	a, err := listArchive(f)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return a, nil
}

func listArchive(f *rows.File) (*archive, error) {
	r, err := zip.NewReader(f, f.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, rows.Invalidf("it is not a whole zip, as its list of files cannot be read (%v); "+
			"download or make it again", err)
	}
	if len(r.File) > limits.ZipEntries {
		return nil, rows.Invalidf("it holds more than the limit of %d files; "+
			"zip the shapefile alone, or store the zip as it is with --raw", limits.ZipEntries)
	}
	a := &archive{file: f, all: r, entries: map[string]*zip.File{}, files: sides.Listing{}}
	a.limit = uint64(limits.Unpacked(f.Size()))
	a.room = a.limit
	for _, entry := range r.File {
		name := entryName(entry)
		isMacMetadata := strings.Contains("/"+name, "/__MACOSX/") || strings.HasPrefix(path.Base(name), "._")
		if isMacMetadata || strings.HasSuffix(name, "/") {
			continue
		}
		_, isMain := cutExtension(name, mainExtension)
		if isMain && a.entries[name] != nil {
			return nil, rows.Invalidf("it holds two files named %q; make the zip again", name)
		}
		a.entries[name] = entry
		a.files.Add(name)
	}
	a.layers = layersOf(a.names())
	if len(a.layers) == 0 && slices.ContainsFunc(a.names(), isGeodatabaseTable) {
		return nil, ErrGeodatabase
	}
	return a, nil
}

func (a *archive) names() []string { return slices.Sorted(maps.Keys(a.entries)) }

func entryName(entry *zip.File) string {
	name := entry.Name
	if !utf8.ValidString(name) {
		// This is the zip format's own encoding, and it has no gaps.
		name, _ = charmap.CodePage437.NewDecoder().String(name)
	}
	return strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "./")
}

// refusal returns why an entry cannot be unpacked, if that is known beforehand.
func (a *archive) refusal(name string) error {
	entry := a.entries[name]
	switch {
	case entry.Flags&encrypted != 0:
		return rows.Invalidf("%q in it is encrypted; unpack it with its password and publish the .shp", name)
	case entry.Method != zip.Store && entry.Method != zip.Deflate:
		return rows.Invalidf(
			"%q in it is compressed by method %d, not deflate; unpack it and publish the .shp", name, entry.Method)
	case entry.UncompressedSize64 > a.room:
		return rows.Invalidf("it unpacks to more than %d MiB, the limit for a zip of its size; "+
			"unpack it and publish the .shp", a.limit>>20)
	}
	return nil
}

// verify checks the other entries of a zip that will be stored whole, as far as they
// can be unpacked.
func (a *archive) verify(ctx context.Context, done []*zip.File) error {
	for _, name := range a.names() {
		if !slices.Contains(done, a.entries[name]) && a.refusal(name) == nil {
			if err := a.unpack(ctx, name, io.Discard); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *archive) unpackTo(ctx context.Context, name, target string) error {
	if err := a.refusal(name); err != nil {
		return err
	}
	f, err := os.Create(target)
	if err != nil {
		return err
	}
	return errors.Join(a.unpack(ctx, name, f), f.Close())
}

// unpack relies on archive/zip to fail as soon as an entry passes its declared size.
func (a *archive) unpack(ctx context.Context, name string, w io.Writer) error {
	const step = 4 << 20
	a.room -= a.entries[name].UncompressedSize64
	r, err := a.entries[name].Open()
	if err != nil {
		return badEntry(name, err)
	}
	defer r.Close()
	for ctx.Err() == nil {
		// io.CopyN would drop a bad checksum that comes with the last byte of a step.
		n, err := io.Copy(w, io.LimitReader(r, step))
		if err != nil {
			return badEntry(name, err)
		}
		if n < step {
			return nil
		}
	}
	return ctx.Err()
}

func badEntry(name string, cause error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](cause); ofDisk {
		return cause
	}
	return rows.Invalidf("%q in it is damaged (%v); download or make the zip again", name, cause)
}
