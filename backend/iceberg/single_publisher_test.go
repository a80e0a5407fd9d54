package iceberg_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"

	"portolan/backend"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

// The proxy answers a conditional write as Backblaze B2 does.
func TestASinglePublisherCanUseAStoreWithoutConditionalWrites(t *testing.T) {
	bucket, err := url.Parse(services.Address(t, "TEST_S3_ENDPOINT"))
	testenv.Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(bucket)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-Match") != "" || r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	remote := services.NewStore(t, "s3")
	publish := func(single string, rows int) (backend.PublishResult, error) {
		given := map[string]string{"remote": remote, "endpoint": proxy.URL, "single_publisher": single}
		b, err := backend.Open(t.Context(), "iceberg", backend.Options{Dir: t.TempDir(), Settings: given})
		testenv.Must(t, err)
		defer func() { testenv.Must(t, backend.Close(b)) }()
		path := filepath.Join(t.TempDir(), "p.parquet")
		testenv.Must(t, fixture.Table{Rows: rows}.Write(path))
		return b.Publish(t.Context(), "parks", backend.PublishOptions{Assets: map[string]string{"p.parquet": path}})
	}

	_, err = publish("false", 1)
	testenv.Fails(t, err, backend.ErrUnsupported, "single_publisher")

	// Each new catalog learns the earlier versions from the remote alone.
	for i, want := range []string{"1.0.0", "1.1.0", "1.2.0"} {
		result, err := publish("true", i+1)
		testenv.Must(t, err)
		testenv.Equal(t, "version", result.Number, want)
	}
}
