package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
	"portolan/internal/server/httpjson"
)

// static answers with a file of the static tree.
func (h *handler) static(w http.ResponseWriter, r *http.Request) error {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = layout.Catalog
	}
	public, err := h.catalog.File(r.Context(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return httpjson.NoRoute(r, false)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediatype.Of(name))
	w.Header().Set("Content-Security-Policy", "sandbox") // An asset may be a page with scripts.
	if path.Base(name) == layout.Landing || layout.IsVersionPage(name) {
		w.Header().Set("Content-Security-Policy", "sandbox allow-scripts allow-downloads")
	}
	w.Header().Set("Cache-Control", "no-cache")
	content := &object{ctx: r.Context(), files: public.Store, file: public.File}
	defer content.close()
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

// object reads a stored file as an io.ReadSeeker, and opens it only where it is read.
type object struct {
	ctx    context.Context
	files  store.Store
	file   store.File
	offset int64
	open   io.ReadCloser
}

func (o *object) Read(p []byte) (n int, err error) {
	if o.open == nil {
		o.open, err = o.files.Open(o.ctx, o.file.Key, o.offset, o.file.Size-o.offset)
		if err != nil {
			return 0, err
		}
	}
	n, err = o.open.Read(p)
	o.offset += int64(n)
	return n, err
}

func (o *object) Seek(offset int64, whence int) (int64, error) {
	o.close()
	switch whence {
	case io.SeekCurrent:
		offset += o.offset
	case io.SeekEnd:
		offset += o.file.Size
	}
	o.offset = offset
	return offset, nil
}

func (o *object) close() {
	if o.open != nil {
		_ = o.open.Close() // The object was only read, so nothing can be lost.
		o.open = nil
	}
}
