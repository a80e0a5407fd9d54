package release

import (
	"bufio"
	"context"
	"errors"
	"os"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/parquetfile"
)

// oneFile is all the storage that a scan of one data file needs.
type oneFile string

func (path oneFile) Open(string) (icebergio.File, error) { return os.Open(string(path)) }

func (oneFile) Remove(string) error { return errors.ErrUnsupported }

// asParquet spells a file's format as iceberg-go needs it. DuckDB writes it in lower case.
type asParquet struct{ iceberg.DataFile }

func (asParquet) FileFormat() iceberg.FileFormat { return iceberg.ParquetFile }

// withSchema is a table's metadata with other current columns.
type withSchema struct {
	table.Metadata
	schema *iceberg.Schema
}

func (m withSchema) CurrentSchema() *iceberg.Schema { return m.schema }

// scan passes some columns of a file to visit, as a reader of the table finds them by their IDs.
// visit is also given the position of the batch's first row.
func (t *engineTable) scan(ctx context.Context, f iceberg.DataFile, columns *iceberg.Schema,
	visit func(batch arrow.RecordBatch, first int64) error,
) error {
	path, err := t.local(ctx, f)
	if err != nil {
		return err
	}
	storage := func(context.Context) (icebergio.IO, error) { return oneFile(path), nil }
	metadata := withSchema{t.Metadata, columns}
	source := table.New(table.Identifier{string(t.ID)}, metadata, t.MetadataLocation, storage, nil)
	scan := source.Scan(table.WithArrowBatchSize(8 << 10))
	defer scan.Close()
	_, batches, err := scan.ReadTasks(ctx, []table.FileScanTask{{File: asParquet{f}, Length: f.FileSizeBytes()}})
	if err != nil {
		return unreadable(f, err)
	}
	var first int64
	for batch, err := range batches {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return unreadable(f, err)
		}
		if err := visit(batch, first); err != nil {
			return err
		}
		first += batch.NumRows()
		batch.Release()
	}
	return ctx.Err()
}

func unreadable(f iceberg.DataFile, why error) error {
	return fault.Errorf(backend.ErrUnsupported,
		"%s cannot be read as the table's columns (%w); have the engine rewrite that file", f.FilePath(), why)
}

// rewrite returns a new file with the rows of some data files, or of none, as a reader of the
// table sees them.
func (t *engineTable) rewrite(ctx context.Context, files ...*dataFile) (string, error) {
	schema, err := table.SchemaToArrowSchema(t.Metadata.CurrentSchema(), nil, false, false)
	if err != nil {
		return "", err
	}
	var described arrow.Metadata
	geo := parquetfile.GeoKey(t.fields, t.meanings)
	if geo != "" {
		described = arrow.NewMetadata([]string{"geo"}, []string{geo})
	}
	schema = arrow.NewSchema(schema.Fields(), &described)
	return t.write(func(f *os.File) error {
		out := bufio.NewWriterSize(f, 1<<20) // The buffer also keeps the writer from closing f.
		properties := parquet.NewWriterProperties(
			parquet.WithCompression(compress.Codecs.Zstd), parquet.WithMaxRowGroupLength(groupRows))
		writer, err := pqarrow.NewFileWriter(schema, out, properties, pqarrow.DefaultWriterProps())
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := t.copyLive(ctx, writer, schema, file); err != nil {
				return err
			}
		}
		if err := writer.Close(); err != nil {
			return err
		}
		return out.Flush()
	})
}

// A row group of a new file ends at either of these sizes.
const groupRows, groupBytes = 128 << 10, 64 << 20

func (t *engineTable) copyLive(ctx context.Context, to *pqarrow.FileWriter, schema *arrow.Schema, f *dataFile) error {
	return t.scan(ctx, f, t.Metadata.CurrentSchema(), func(batch arrow.RecordBatch, first int64) error {
		live, err := liveRows(batch, first, f.dead)
		if err != nil || live[0].Len() == 0 {
			return err
		}
		if to.RowGroupTotalBytesWritten() > groupBytes {
			to.NewBufferedRowGroup()
		}
		return to.WriteBuffered(array.NewRecordBatch(schema, live, int64(live[0].Len())))
	})
}

// liveRows returns the rows of a batch that are not dead. first is its first row's position.
func liveRows(batch arrow.RecordBatch, first int64, dead *roaring64.Bitmap) ([]arrow.Array, error) {
	var runs []arrow.RecordBatch
	var start int64
	positions := dead.Iterator()
	positions.AdvanceIfNeeded(uint64(first))
	for positions.HasNext() && int64(positions.PeekNext()) < first+batch.NumRows() {
		end := int64(positions.Next()) - first
		runs = append(runs, batch.NewSlice(start, end))
		start = end + 1
	}
	if runs == nil {
		return batch.Columns(), nil
	}
	runs = append(runs, batch.NewSlice(start, batch.NumRows()))

	live := make([]arrow.Array, batch.NumCols())
	parts := make([]arrow.Array, len(runs))
	for column := range live {
		for i, run := range runs {
			parts[i] = run.Column(column)
		}
		var err error
		live[column], err = array.Concatenate(parts, memory.DefaultAllocator)
		if err != nil {
			return nil, err
		}
	}
	return live, nil
}
