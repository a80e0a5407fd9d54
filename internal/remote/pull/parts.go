package pull

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"portolan/internal/base/durable"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/sparse"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// parts reads a remote Parquet file a row group at a time. Package sparse checks what is fetched.
type parts struct {
	ctx      context.Context
	file     *sparse.File
	location string

	mu      sync.Mutex
	groups  []parquetfile.Group // A read within one of these fetches all of it, with one request.
	failure error               // The Parquet reader may report this as a fault of the file's own.
}

// withParts fetches and checks a table file's tail, and then lets read fetch what it needs of the rest.
func (t transfer) withParts(ctx context.Context, table *versionsfile.Table,
	read func(io.ReaderAt, *parquetfile.File) error,
) error {
	scratch, err := durable.Create(t.scratch())
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	whole := store.File{Key: table.Href, Size: table.Size}
	tail := store.File{Size: table.TailSize, SHA256: table.TailSHA256}
	file, err := sparse.Open(ctx, t.remote, whole, tail, scratch)
	if err != nil {
		return err
	}
	p := &parts{ctx: ctx, file: file, location: t.remote.Location(table.Href)}
	footer, err := parquetfile.Inspect(p, table.Size)
	if err != nil {
		return p.explain(err)
	}
	p.groups = footer.RowGroups()
	return p.explain(read(p, footer))
}

// explain returns the failure to fetch a part, if there was one, and otherwise err.
func (p *parts) explain(err error) error {
	if p.failure != nil {
		return p.failure
	}
	return err
}

// ReadAt implements io.ReaderAt.
func (p *parts) ReadAt(into []byte, offset int64) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	start, end := offset, offset+int64(len(into))
	at := slices.IndexFunc(p.groups, func(g parquetfile.Group) bool { return g.Start <= start && end <= g.End })
	if at >= 0 {
		start, end = p.groups[at].Start, p.groups[at].End
	}
	if p.failure == nil {
		p.failure = p.file.Fetch(p.ctx, start, end)
	}
	if p.failure != nil {
		return 0, &fs.PathError{Op: "download", Path: p.location, Err: p.failure}
	}
	return p.file.Reader(p.ctx).ReadAt(into, offset)
}
