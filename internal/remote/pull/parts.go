package pull

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"sync"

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

// openParts fetches and checks a table file's tail. scratch is an empty file.
func openParts(ctx context.Context, remote store.Store, table *versionsfile.Table, scratch *os.File) (*parts, error) {
	whole := store.File{Key: table.Href, Size: table.Size}
	tail := store.File{Size: table.TailSize, SHA256: table.TailSHA256}
	file, err := sparse.Open(ctx, remote, whole, tail, scratch)
	if err != nil {
		return nil, err
	}
	return &parts{ctx: ctx, file: file, location: remote.Location(table.Href)}, nil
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
