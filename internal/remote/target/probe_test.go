package target_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	_ "portolan/internal/remote/store/clouds"
	"portolan/internal/remote/target"
	"portolan/internal/test/testenv"
)

// quirkyBucket is an S3 server that treats conditions as the named service does.
type quirkyBucket struct {
	service string

	mu      sync.Mutex
	objects map[string][]byte
	puts    int
}

func (b *quirkyBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	data, exists := b.objects[r.URL.Path]
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(data))
	switch {
	case r.Method == http.MethodPut:
		b.puts++
		body, _ := io.ReadAll(r.Body)
		status := b.judge(r.Header, exists, etag)
		if status == http.StatusOK {
			b.objects[r.URL.Path] = body
		}
		w.WriteHeader(status)
	case !exists:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodDelete:
		delete(b.objects, r.URL.Path)
	default:
		w.Header().Set("ETag", etag)
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		_, _ = w.Write(data)
	}
}

func (b *quirkyBucket) judge(header http.Header, exists bool, etag string) int {
	match, absent := header.Get("If-Match"), header.Get("If-None-Match") == "*"
	if b.service == "ceph" {
		etag = strings.Trim(etag, `"`)
	}
	switch {
	case b.service == "careless" || (match == "" && !absent):
		return http.StatusOK
	case b.service == "b2":
		return http.StatusNotImplemented
	case b.service == "r2" && b.puts == 2:
		return http.StatusTooManyRequests
	case b.service == "failing" && b.puts == 3:
		return http.StatusForbidden
	case b.service == "create-only" && !absent:
		return http.StatusOK
	case (absent && exists) || (match != "" && match != etag):
		return http.StatusPreconditionFailed
	}
	return http.StatusOK
}

func openQuirky(t *testing.T, service, single string) (*target.Remote, *quirkyBucket) {
	testenv.Isolate()
	bucket := &quirkyBucket{service: service, objects: map[string][]byte{}}
	server := httptest.NewServer(bucket)
	t.Cleanup(server.Close)
	settings, err := config.Load(t.TempDir(), map[string]string{
		config.Remote: "s3://bucket/city", config.Endpoint: server.URL, config.SinglePublisher: single,
	})
	testenv.Must(t, err)
	remote, err := target.Open(t.Context(), settings, &store.Opener{Properties: settings.S3()}, backend.Options{})
	testenv.Must(t, err)
	return remote, bucket
}

func TestAStoreWithoutConditionsNeedsASinglePublisher(t *testing.T) {
	for _, service := range []string{"careless", "create-only", "b2"} {
		remote, bucket := openQuirky(t, service, "")
		for _, err := range []error{remote.Probe(t.Context()), remote.CheckConditional(t.Context())} {
			if !errors.Is(err, backend.ErrUnsupported) || !strings.Contains(err.Error(), "single_publisher") {
				t.Errorf("%s: got %v", service, err)
			}
		}
		testenv.Equal(t, "objects left", len(bucket.objects), 0)

		remote, bucket = openQuirky(t, service, "true")
		testenv.Must(t, remote.Probe(t.Context()))
		testenv.Must(t, remote.CheckConditional(t.Context()))
		create := store.PutOptions{ContentType: "text/plain", Expect: new("")}
		testenv.Must(t, store.Write(t.Context(), remote.Store, "a", []byte("1"), create))
		err := store.Write(t.Context(), remote.Store, "a", []byte("2"), create)
		testenv.Equal(t, "refused", errors.Is(err, store.ErrChanged), true)
		testenv.Equal(t, "objects", bucket.objects, map[string][]byte{"/bucket/city/a": []byte("1")})
	}
}

func TestAStoreWithConditionsIsProbedOnce(t *testing.T) {
	for _, service := range []string{"s3", "ceph", "r2"} {
		if service == "r2" && testing.Short() {
			continue
		}
		remote, bucket := openQuirky(t, service, "")
		testenv.Must(t, remote.CheckConditional(t.Context()))
		puts := bucket.puts
		testenv.Must(t, remote.CheckConditional(t.Context()))
		testenv.Equal(t, service, []int{bucket.puts, len(bucket.objects)}, []int{puts, 0})
	}
}

func TestAProbeThatCannotFindOutIsNoAnswer(t *testing.T) {
	remote, bucket := openQuirky(t, "failing", "")
	err := remote.CheckConditional(t.Context())
	if err == nil || errors.Is(err, backend.ErrUnsupported) {
		t.Fatalf("got %v", err)
	}
	testenv.Must(t, remote.CheckConditional(t.Context()))
	testenv.Equal(t, "writes of both probes", bucket.puts, 7)
}
