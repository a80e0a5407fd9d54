package store_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

// cutWriter sends two bytes of a reply, and then breaks the connection.
type cutWriter struct{ http.ResponseWriter }

func (w cutWriter) Write(p []byte) (int, error) {
	if len(p) <= 2 {
		return w.ResponseWriter.Write(p)
	}
	_, _ = w.ResponseWriter.Write(p[:2])
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

func TestACutRangeCarriesOnAndACutDocumentStartsAgain(t *testing.T) {
	const text = "abcdefghijklmnopqrstuvwxyz"
	var documents atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" || documents.Add(1) == 1 {
			w = cutWriter{w}
		}
		http.ServeContent(w, r, "a", time.Time{}, strings.NewReader(text))
	}))
	defer server.Close()
	s := open(t, server.URL, new(store.Opener))

	part, err := s.Open(t.Context(), "a", 1, 20)
	testenv.Must(t, err)
	defer part.Close()
	data, err := io.ReadAll(part)
	testenv.Must(t, err)
	testenv.Equal(t, "range", string(data), text[1:21])

	data, err = store.Read(t.Context(), s, "a")
	testenv.Must(t, err)
	testenv.Equal(t, "document", string(data), text)
}

func TestAServerThatStatesNoLengthStillGivesASize(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		_, _ = io.WriteString(w, "abc")
	}))
	defer server.Close()
	info, err := open(t, server.URL, new(store.Opener)).Stat(t.Context(), "a")
	testenv.Must(t, err)
	testenv.Equal(t, "size", info.Size, int64(3))
}
