package clouds_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"portolan/internal/remote/store"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func open(t *testing.T, text string, opener *store.Opener) store.Store {
	address, err := store.ParseAddress(text, "")
	testenv.Must(t, err)
	s, err := opener.Open(t.Context(), address)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, opener.Close()) })
	return s
}

func TestConditionalAndFailedWrites(t *testing.T) {
	for _, kind := range services.Stores {
		t.Run(kind, func(t *testing.T) {
			s := open(t, services.NewStore(t, kind), new(store.Opener))
			write := func(text, revision string, want error) string {
				t.Helper()
				if err := store.Write(t.Context(), s, "a/b.json", []byte(text), store.PutOptions{ContentType: "text/plain", Expect: &revision}); !errors.Is(err, want) {
					t.Errorf("writing %s: got %v, want %v", text, err, want)
				}
				_, now, err := store.ReadRevision(t.Context(), s, "a/b.json")
				testenv.Must(t, err)
				return now
			}
			first := write("1", "", nil)
			write("2", "", store.ErrChanged)
			write("3", first, nil)
			write("4", first, store.ErrChanged)
			broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
			if s.Put(t.Context(), "a/b.json", broken, store.PutOptions{ContentType: "text/plain"}) == nil {
				t.Error("a write whose body failed succeeded")
			}
			if data, err := store.Read(t.Context(), s, "a/b.json"); string(data) != "3" {
				t.Errorf("got %q, %v; want 3", data, err)
			}
			if _, err := store.Read(t.Context(), s, "missing"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a missing object: got %v", err)
			}
			if _, err := store.Read(t.Context(), s, "../x"); err == nil || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a key outside the store: got %v", err)
			}
		})
	}
}

func TestForbiddenIsNotMissing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer server.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(server.URL, "http://"))
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=test;AccountKey=dGVzdA==;BlobEndpoint="+server.URL)
	for _, address := range []string{"s3://b?endpoint=" + server.URL, "gs://b", "azblob://b", strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "?sig=hunter2"} {
		s := open(t, address, new(store.Opener))
		_, readErr := store.ReadOptional(t.Context(), s, "versions.json")
		_, _, statErr := store.ReadRevision(t.Context(), s, "versions.json")
		for _, err := range []error{readErr, statErr} {
			if !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v", address, err)
			}
		}
	}
}

func TestS3ProfilesHeadersAndRetries(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the retries")
	}
	var requests []*http.Request
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests = append(requests, r); len(requests) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{"credentials": "[city]\naws_access_key_id = city-key\naws_secret_access_key = x\n"})
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", dir+"/credentials")
	s := open(t, "s3://bucket/prefix", &store.Opener{Properties: map[string]string{"s3.profile-name": "city", "s3.endpoint": server.URL}})
	testenv.Must(t, store.Write(t.Context(), s, "a.json", []byte("{}"), store.PutOptions{ContentType: "application/json"}))
	testenv.Must(t, store.Write(t.Context(), s, "b", []byte("b"), store.PutOptions{ContentType: "text/plain", Immutable: true}))

	got := requests[1].URL.Path + " " + requests[1].Header.Get("Content-Type") + " " + requests[1].Header.Get("Cache-Control")
	if got != "/bucket/prefix/a.json application/json no-cache" || !strings.Contains(requests[1].Header.Get("Authorization"), "city-key") ||
		!strings.Contains(requests[2].Header.Get("Cache-Control"), "immutable") {
		t.Errorf("got %s, with headers %v and %v", got, requests[1].Header, requests[2].Header)
	}
}
