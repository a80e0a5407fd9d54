package gdal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"portolan/backend"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
)

// input is what GDAL is given to read.
type input struct {
	folder string // in which GDAL runs
	name   string // It starts with "./", so it can be neither an option nor one of GDAL's virtual paths.

	size    int64
	content rows.Enclosures // stands for all its bytes
	others  []string        // the files beside it in a zip

	settings []string // for GDAL, as environment variables
	features int      // how many it is known to have, at least
	links    bool     // it has links to other files
}

// stager checks a file, and copies it to an empty folder. There GDAL finds nothing else to read beside
// it, and leaves nothing behind.
type stager func(ctx context.Context, path, folder string) (input, error)

// add copies a file into the input's folder. The first is the one that GDAL opens.
func (in *input) add(ctx context.Context, name string, content io.Reader) error {
	file, err := os.Create(filepath.Join(in.folder, name))
	if err != nil {
		return err
	}
	defer file.Close()
	if in.name == "" {
		in.name = "./" + name
	}
	if err := in.content.AddFrom(ctx, path.Ext(name), io.TeeReader(content, file)); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	in.size += size
	return errors.Join(err, file.Close())
}

// addFile is add for a file on disk.
func (in *input) addFile(ctx context.Context, name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.add(ctx, name, file)
}

// stagedName keeps a file's stem, after which GDAL may name a layer, as far as it is plain.
func stagedName(source, extension string) string {
	return notPlain.ReplaceAllString(sides.Stem(filepath.Base(source)), "_") + extension
}

var notPlain = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)

// eachEntry passes visit the files in a zip.
func eachEntry(ctx context.Context, source string, visit func(name string, content io.Reader) error) error {
	file, err := rows.OpenFile(source)
	if err != nil {
		return err
	}
	defer file.Close()
	archive, err := rows.OpenZip(file)
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		entry.Name = strings.ReplaceAll(entry.Name, `\`, "/")
		if strings.HasSuffix(entry.Name, "/") || strings.Contains("/"+entry.Name, "/__MACOSX/") {
			continue
		}
		content, err := entry.Open()
		if err == nil {
			err = errors.Join(visit(entry.Name, content), content.Close(), ctx.Err())
		}
		_, ofDisk := errors.AsType[*fs.PathError](err)
		if ofDisk || ctx.Err() != nil {
			return err
		}
		if errors.Is(err, backend.ErrInvalid) {
			return fmt.Errorf("%q in it: %w", entry.Name, err)
		}
		if err != nil {
			return rows.Invalidf("%q in it cannot be read (%v); unpack it, or make it again", entry.Name, err)
		}
	}
	return nil
}

// stageFolder has a File Geodatabase read where it is, since it may be large and its driver keeps to it.
func stageFolder(ctx context.Context, source, _ string) (input, error) {
	source, err := filepath.Abs(source)
	if err != nil {
		return input{}, err
	}
	in := input{folder: filepath.Dir(source), name: "./" + filepath.Base(source)}
	entries, err := os.ReadDir(source)
	if err != nil {
		return in, err
	}
	for _, entry := range entries {
		if entry.IsDir() || strings.HasSuffix(entry.Name(), ".lock") {
			continue
		}
		file, err := os.Open(filepath.Join(source, entry.Name()))
		if err != nil {
			return in, err
		}
		err = in.content.AddFrom(ctx, entry.Name(), file)
		size, _ := file.Seek(0, io.SeekCurrent) // It only adds to the time limit.
		in.size += size
		if err := errors.Join(err, file.Close()); err != nil {
			return in, err
		}
	}
	return in, nil
}

func stageZipped(ctx context.Context, source, folder string) (input, error) {
	const unpacked = "data.gdb"
	in := input{folder: folder, name: "./" + unpacked}
	if err := os.Mkdir(filepath.Join(folder, unpacked), 0o700); err != nil {
		return in, err
	}
	database := ""
	err := eachEntry(ctx, source, func(entry string, content io.Reader) error {
		parent, name := path.Split(entry)
		if !strings.HasSuffix(strings.ToLower(parent), ".gdb/") || !filepath.IsLocal(name) {
			in.others = append(in.others, entry)
			return in.content.AddFrom(ctx, entry, content)
		}
		if database != "" && parent != database {
			return errors.New("it is in a second File Geodatabase")
		}
		database = parent
		return in.add(ctx, unpacked+"/"+name, content)
	})
	if err == nil && database == "" {
		err = rows.Unreadf("its File Geodatabase is not in a folder whose name ends in .gdb; unpack it into one")
	}
	return in, err
}
