package intake

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/parallel"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/store"
)

// This file reads and copies the inputs, and seals the copies as files of the table's store.

// PlainName returns at most so many bytes of a name, in characters that are safe in a location. Engines
// treat the others in different ways.
func PlainName(name string, most int) string {
	isUnsafe := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}
	name = strings.Trim(strings.Join(strings.FieldsFunc(name, isUnsafe), "-"), "-_")
	return name[:min(len(name), most)]
}

// storedKey returns a new key that resembles the source's name.
func storedKey(s *ingest.Source) string {
	ext := path.Ext(s.Name)
	stem := PlainName(strings.TrimSuffix(path.Base(s.Name), ext), 40)
	if s.Parquet != nil {
		ext = "parquet"
	}
	name := strings.TrimPrefix(stem+"-"+durable.Token(), "-")
	return "data/" + strings.TrimSuffix(name+"."+strings.ToLower(PlainName(ext, 12)), ".")
}

// Read copies and checks the inputs that have not been read. into is the table's store, or
// nil if that is not known yet. Extended WKB shows only now, so a file that has it is
// rewritten here.
func (s *Files) Read(ctx context.Context, inputs []*Input, into store.Store) error {
	var extended sync.Map
	err := eachFile(ctx, inputs, func(ctx context.Context, f *File) error {
		err := s.read(ctx, f, into)
		if errors.Is(err, parquetfile.ErrRewrite) {
			extended.Store(f, err)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, in := range inputs {
		why, found := extended.Load(in.Table())
		if !found {
			continue
		}
		if in.job == nil { // it is an engine's file, and a release changes no value
			return why.(error)
		}
		if err := s.rewrite(ctx, in, into); err != nil {
			return err
		}
		if err := s.read(ctx, in.Converted, into); err != nil {
			return err
		}
	}
	return nil
}

// Skim is Read for an input whose own files will not be stored.
func (s *Files) Skim(ctx context.Context, in *Input) error {
	for _, f := range filesOf([]*Input{in}) {
		f.passing = true
		defer func() { f.passing = false }()
	}
	return s.Read(ctx, []*Input{in}, nil)
}

func (s *Files) read(ctx context.Context, f *File, into store.Store) error {
	onlyRead := (s.dryRun && !s.Rehearsal) || f.passing
	if f.Copy != nil && (onlyRead || f.local != "") {
		return nil
	}
	read := f.Read
	if !onlyRead {
		if err := s.place(f, into); err != nil {
			return err
		}
		read = func(ctx context.Context, progress func(int64)) (*ingest.Copy, error) {
			return f.CopyTo(ctx, f.local, progress)
		}
	}
	made, err := read(ctx, s.progress(f, f.Size))
	if err != nil {
		return err
	}
	f.Copy = made
	return nil
}

func (s *Files) progress(f *File, total int64) func(done int64) {
	return func(done int64) { s.folder.Progress(backend.Progress{Name: f.Name, Done: done, Total: total}) }
}

// place chooses a file's key, and where its copy goes.
func (s *Files) place(f *File, into store.Store) (err error) {
	f.key = storedKey(f.Source)
	if s.dryRun {
		scratch, err := s.Scratch()
		f.local = filepath.Join(scratch, path.Base(f.key))
		return err
	}
	if folder, local := into.(store.Folder); local {
		f.inPlace = true
		f.local, err = folder.Path(f.key)
		return err
	}
	f.local = s.folder.Path(layout.Scratch + "/" + path.Base(f.key))
	return nil
}

// rewrite gives a Parquet input a converted file. Meanwhile it copies the original as it is.
func (s *Files) rewrite(ctx context.Context, in *Input, into store.Store) error {
	scratch, err := s.Scratch()
	if err != nil {
		return err
	}
	var result *convert.Result
	original := s.NewFile(in.job.Source)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.read(ctx, original, into) })
	group.Go(func() (err error) {
		result, err = in.job.Rewrite(ctx, in.Parquet, scratch)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	in.File, in.Converted = original, s.NewFile(result.Source)
	if result.Digest != "" { // The same rows make no version only if the bytes are the same too.
		in.About.Digest, in.About.Enclosed = result.Digest, original.Copy.SHA256
	}
	return nil
}

// Seal makes the inputs durable files in the table's store, with the table's field IDs.
func (s *Files) Seal(ctx context.Context, inputs []*Input, into store.Store, binding parquetfile.Binding) error {
	var folder atomic.Pointer[string] // All that are stored in place are in one.
	err := eachFile(ctx, inputs, func(ctx context.Context, f *File) error {
		if f.inPlace {
			folder.Store(new(filepath.Dir(f.local)))
		}
		return s.seal(ctx, f, into, binding)
	})
	if err != nil || folder.Load() == nil {
		return err
	}
	return durable.SyncDir(*folder.Load())
}

func eachFile(ctx context.Context, inputs []*Input, do func(context.Context, *File) error) error {
	files := filesOf(inputs)
	return parallel.Each(ctx, parallel.ForFiles(files, func(f *File) int64 { return f.Size }), files, do)
}

func (s *Files) seal(ctx context.Context, f *File, into store.Store, binding parquetfile.Binding) error {
	var ids []int
	if f.Parquet != nil {
		ids = f.Parquet.FieldIDs(binding)
	}
	if f.Stored.Path != "" && slices.Equal(ids, f.sealedAs) {
		return nil
	}
	sum, size, err := f.Copy.Seal(binding)
	if err != nil {
		return err
	}
	if !f.inPlace {
		if err := s.upload(ctx, f, into, size); err != nil {
			return err
		}
	}
	f.Stored, f.sealedAs = backend.StoredFile{Path: f.key, SHA256: sum, Size: size}, ids
	return nil
}

func (s *Files) upload(ctx context.Context, f *File, into store.Store, size int64) error {
	file, err := os.Open(f.local)
	if err != nil {
		return err
	}
	defer file.Close()
	f.uploaded = into
	opts := store.PutOptions{ContentType: mediatype.Of(f.key), Size: size, Immutable: true}
	return into.Put(ctx, f.key, store.Counting(file, s.progress(f, size)), opts)
}
