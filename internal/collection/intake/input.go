package intake

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"portolan/internal/base/durable"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
)

// Input is an asset that a publish may store.
type Input struct {
	*File
	Converted *File       // has its rows, unless it is nil
	About     state.Asset // what is known of it before it is read
	SameRows  bool        // it is only a re-export of the asset that it replaces

	job       *convert.Job    // nil unless it is Parquet that the publisher gave
	given     string          // the path of the publisher's file, if it has just been read in its format
	adaptable bool            // the types that it was given depend on those that it should agree with
	shape     []columns.Field // its columns, if they are more than its file has
}

// NewInput adds an input that is stored as it is.
func (s *Files) NewInput(source *ingest.Source) *Input { return &Input{File: s.NewFile(source)} }

// Table returns the file that has the input's rows, if it has any.
func (in *Input) Table() *File { return cmp.Or(in.Converted, in.File) }

// Fields returns nil unless the input is tabular.
func (in *Input) Fields() []columns.Field {
	if in.shape != nil || in.Table().Parquet == nil {
		return in.shape
	}
	return in.Table().Parquet.Fields
}

// Data returns the rows of a tabular input that has been read, for as long as the publish lasts.
func (in *Input) Data() dataset.File {
	t := in.Table()
	open := func(context.Context) (dataset.Bytes, int64, error) {
		data, err := os.Open(t.localPath())
		return data, t.Size, err
	}
	return dataset.File{Asset: in.Name, Rows: t.Parquet.Rows(), Fields: in.Fields(), Footer: t.Parquet, Open: open}
}

func filesOf(inputs []*Input) (files []*File) {
	for _, in := range inputs {
		if in.Converted != nil {
			files = append(files, in.Converted)
		}
		files = append(files, in.File)
	}
	return files
}

// Asset returns the record of an input that has been read, without its shape.
func (in *Input) Asset() state.Asset {
	a, t := in.About, in.Table()
	a.Name = in.Name
	a.SHA256, a.Size = in.Copy.SHA256, in.Size
	a.Stored = in.Stored.Path
	a.StoredSHA256, a.StoredSize = in.Stored.SHA256, in.Stored.Size
	if in.Converted != nil {
		a.Converted = state.TableFile{Key: t.Stored.Path, SHA256: t.Stored.SHA256, Size: t.Stored.Size, Body: t.Size}
	}
	if t.Parquet != nil {
		a.Tabular, a.Rows = true, t.Parquet.Rows()
		a.Extent, a.LonLat = t.Copy.Scan.Extent, t.Copy.Scan.LonLat
		a.Sketch = int64(len(t.Copy.Scan.Sketch))
		a.Tail = t.Copy.Tail
	}
	return a
}

// Again returns an input that stores a tabular asset a second time, so that its table file
// can get other field IDs. from has its stored files, and shape is its columns.
func (s *Files) Again(ctx context.Context, from store.Store, a state.Asset, shape []columns.Field) (*Input, error) {
	original, err := s.download(ctx, from, a.Name, a.Original())
	if err != nil {
		return nil, err
	}
	in := s.NewInput(original)
	in.About = a
	job := convert.Job{Source: original, Note: func(string) {}}
	if a.Converted.Key != "" {
		job.Source, err = s.download(ctx, from, a.Name, store.File{Key: a.Converted.Key, Size: a.Converted.Body})
		if err != nil {
			return nil, err
		}
		in.Converted = s.NewFile(job.Source)
	} else if a.Flags != nil && a.Source == "" {
		job.Flags = *a.Flags
	}
	in.Table().Source, err = job.Inspect()
	if err != nil {
		return nil, err
	}
	columns.InheritUnits(in.Fields(), shape)
	columns.InheritSettled(in.Fields(), shape)
	return in, nil
}

func (s *Files) download(ctx context.Context, from store.Store, name string, f store.File) (*ingest.Source, error) {
	scratch, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	key := durable.Token()
	if err := store.Copy(ctx, from, f, store.Folder(scratch), key, store.PutOptions{}, func(int64) {}); err != nil {
		return nil, err
	}
	return ingest.Stat(name, filepath.Join(scratch, key))
}
