package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/naming"
	"portolan/internal/format/convert"
	"portolan/internal/remote/store"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

func hasKnownExtension(name string) bool {
	return convert.Named(name) != nil || mediatype.Of(name) != mediatype.Of("")
}

// extensions has the extension for each type of data that servers send without a name.
var extensions = map[string]string{
	"application/geo+json": ".geojson", "application/vnd.geo+json": ".geojson", "application/json": ".json",
	"text/csv": ".csv", "application/zip": ".zip", "application/geopackage+sqlite3": ".gpkg",
	"application/vnd.apache.parquet": ".parquet", "application/x-parquet": ".parquet", "image/tiff": ".tif",
	"application/vnd.google-earth.kml+xml": ".kml", "application/vnd.google-earth.kmz": ".kmz",
}

// nameFile gives the source a name, unless it has one, and returns that of the file to write. The two differ
// if the name is that of one layer of the file.
func (s *Source) nameFile(header http.Header, stem string) (string, error) {
	own := path.Base(s.address.Path)
	if !hasKnownExtension(own) {
		// The name that a server suggests often has the date in it, so only its extension is taken.
		_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
		kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
		suggested := cmp.Or(path.Ext(disposition["filename"]), extensions[kind])
		own = ""
		if hasKnownExtension(suggested) {
			own = stem + suggested
		}
	}
	s.Name = cmp.Or(s.Name, own)
	if s.Name == "" {
		return "", service.Invalidf("nothing says what kind of file it is; name it, as in %s.csv=ADDRESS", stem)
	}
	if slices.Contains([]string{".shp", ".mif"}, strings.ToLower(path.Ext(cmp.Or(own, s.Name)))) {
		return "", service.Invalidf("it is one of several files, which could change apart; give the address of a zip")
	}
	if own == "" || !convert.Named(own).HasLayers() || convert.Named(s.Name) != convert.Parquet {
		own = path.Base(s.Name)
	}
	if err := naming.CheckAsset(s.Name); err != nil {
		return "", err
	}
	return own, naming.CheckAsset(own)
}

func (s *Source) download(ctx context.Context, r *Result, dir, stem, revision string) error {
	request := web.Request{URL: s.address, Header: http.Header{}}
	if tag, isTag := strings.CutPrefix(revision, tagPrefix); isTag {
		request.Header.Set("If-None-Match", tag)
	} else if revision != "" {
		// If-Modified-Since would pass over a file that was replaced by an older one. If this fails, the GET tells why.
		err := s.client.Do(ctx, web.Request{URL: s.address, Method: http.MethodHead}, func(reply *http.Response) error {
			return checkRevision(reply, revision)
		})
		if errors.Is(err, service.ErrUnchanged) {
			return err
		}
	}
	return s.client.Do(ctx, request, func(reply *http.Response) error {
		if err := checkRevision(reply, revision); err != nil {
			return err
		}
		name, err := s.nameFile(reply.Header, stem)
		if err != nil {
			return err
		}
		body := bufio.NewReader(reply.Body)
		start, _ := body.Peek(512) // The copy meets any error again.
		if isWebPage(start) && !slices.Contains([]string{".html", ".htm", ".md"}, path.Ext(name)) {
			return web.Garbled("the reply is a web page, and not the file (%s)", web.Clip(string(start)+" "))
		}
		r.Path, r.Revision = filepath.Join(dir, name), revisionOf(reply.Header)
		return s.save(r.Path, body, reply.ContentLength)
	})
}

func isWebPage(start []byte) bool {
	text := strings.ToLower(strings.TrimLeft(string(start), "\ufeff \t\r\n"))
	return strings.HasPrefix(text, "<!doctype html") || strings.HasPrefix(text, "<html")
}

const tagPrefix = "etag "

// revisionOf returns what changes whenever a file does, or "".
func revisionOf(header http.Header) string {
	const longest = 200
	tag := header.Get("ETag")
	if tag != "" && len(tag) <= longest {
		return tagPrefix + tag
	}
	// A file that was written in the second in which it was fetched can change again under the same time.
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	now, _ := http.ParseTime(header.Get("Date"))
	if err != nil || !now.After(modified) {
		return ""
	}
	return modified.UTC().Format(http.TimeFormat)
}

func checkRevision(reply *http.Response, revision string) error {
	notModified := reply.StatusCode == http.StatusNotModified
	if revision != "" && (notModified || revisionOf(reply.Header) == revision) {
		return service.ErrUnchanged
	}
	if notModified {
		return web.Refused(reply.StatusCode, "")
	}
	return nil
}

// save writes a file. Its size is negative if that is not known.
func (s *Source) save(path string, body io.Reader, size int64) error {
	tooLarge := service.Invalidf("it is larger than the limit of %d GiB; download it, and publish the file",
		limits.SourceBytes>>30)
	if size > limits.SourceBytes {
		return tooLarge
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	progress := func(done int64) { s.env.Progress(backend.Progress{Name: s.Name, Done: done, Total: max(size, done+1)}) }
	written, err := io.Copy(file, store.Counting(io.LimitReader(body, limits.SourceBytes+1), progress))
	switch {
	case err != nil:
		return err
	case written > limits.SourceBytes:
		return tooLarge
	case written == 0 || written < size:
		return web.Garbled("the reply is empty or cut short")
	}
	return file.Close()
}

func (s *Source) downloadObject(ctx context.Context, r *Result, dir, stem, revision string) error {
	bucket, err := address.Parse(web.At(s.address, "").String(), "")
	if err != nil {
		return err
	}
	objects, err := s.env.Buckets.Open(ctx, bucket)
	if err != nil {
		return err
	}
	key := strings.TrimPrefix(s.address.Path, "/")
	before, err := objects.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Errorf(backend.ErrNotFound, "the bucket has no such object; give the address of one file")
	}
	if err != nil {
		return err
	}
	if revision != "" && before.Revision == revision {
		return service.ErrUnchanged
	}
	name, err := s.nameFile(nil, stem)
	if err != nil {
		return err
	}
	body, err := objects.Open(ctx, key, 0, before.Size)
	if err != nil {
		return err
	}
	defer body.Close()
	r.Path, r.Revision = filepath.Join(dir, name), before.Revision
	failure := s.save(r.Path, body, before.Size)
	after, err := objects.Stat(ctx, key)
	if err == nil && after.Revision != before.Revision {
		return service.Unsteadyf("it was replaced while it was read")
	}
	return errors.Join(failure, err)
}
