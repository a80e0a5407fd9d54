package clouds_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"portolan/internal/remote/store"
	_ "portolan/internal/remote/store/clouds"
	"portolan/internal/test/testenv"
)

// mockBucket opens a bucket of S3 or Azure whose server is the handler.
func mockBucket(t *testing.T, scheme string, handler http.HandlerFunc) store.Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=test;AccountKey=dGVzdA==;BlobEndpoint="+server.URL)
	return open(t, scheme+"://bucket", &store.Opener{Properties: map[string]string{"s3.endpoint": server.URL}})
}

func TestACancelledUploadGivesItsPartsBack(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var aborted atomic.Bool
	s := mockBucket(t, "s3", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.Method {
		case http.MethodPost:
			_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>7</UploadId></InitiateMultipartUploadResult>")
		case http.MethodPut:
			cancel()
		case http.MethodDelete:
			aborted.Store(r.URL.Query().Get("uploadId") == "7")
			w.WriteHeader(http.StatusNoContent)
		}
	})
	err := s.Put(ctx, "large", bytes.NewReader(make([]byte, 17<<20)), store.PutOptions{ContentType: "text/plain"})
	testenv.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	testenv.Equal(t, "aborted", aborted.Load(), true)
}

func TestOnlyALostRaceIsAChange(t *testing.T) {
	for _, c := range []struct {
		scheme, code string
		status       int
		race         bool
	}{
		{"s3", "PreconditionFailed", 412, true},
		{"s3", "ConditionalRequestConflict", 409, true},
		{"s3", "NoSuchKey", 404, true},
		{"s3", "NoSuchBucket", 404, false},
		{"azblob", "ConditionNotMet", 412, true},
		{"azblob", "BlobAlreadyExists", 409, true},
		{"azblob", "LeaseIdMissing", 412, false},
		{"azblob", "BlobImmutableDueToPolicy", 409, false},
		{"azblob", "ContainerNotFound", 404, false},
	} {
		s := mockBucket(t, c.scheme, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Ms-Error-Code", c.code)
			w.WriteHeader(c.status)
			_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", c.code)
		})
		err := store.Write(t.Context(), s, "a.json", []byte("{}"), store.PutOptions{ContentType: "text/plain", Expect: new("1")})
		if err == nil || errors.Is(err, store.ErrChanged) != c.race || strings.Contains(err.Error(), c.code) == c.race {
			t.Errorf("%s: got %v", c.code, err)
		}
	}
}

func TestListingTakesEveryPageAndNoFolder(t *testing.T) {
	const (
		object = "<Contents><Key>%s</Key><Size>%d</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
		blob   = "<Blob><Name>%s</Name><Properties><Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified><Content-Length>%d</Content-Length></Properties></Blob>"
	)
	for _, c := range []struct{ scheme, page, entry, folder, more, parameter string }{
		{"s3", "<ListBucketResult>%s%s</ListBucketResult>", object, "t/data/",
			"<IsTruncated>true</IsTruncated><NextContinuationToken>2</NextContinuationToken>", "continuation-token"},
		{"azblob", "<EnumerationResults><Blobs>%s</Blobs>%s</EnumerationResults>", blob, "t/data", "<NextMarker>2</NextMarker>", "marker"},
	} {
		s := mockBucket(t, c.scheme, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get(c.parameter) == "" {
				_, _ = fmt.Fprintf(w, c.page, fmt.Sprintf(c.entry, c.folder, 0), c.more)
			} else {
				_, _ = fmt.Fprintf(w, c.page, fmt.Sprintf(c.entry, "t/data/a", 3)+fmt.Sprintf(c.entry, "t/empty", 0), "")
			}
		})
		sizes, err := s.List(t.Context(), "t")
		testenv.Must(t, err)
		testenv.Equal(t, c.scheme, sizes, map[string]int64{"t/data/a": 3, "t/empty": 0})
	}
}
