package restapi

import (
	"cmp"
	"net/url"
	"strings"

	"portolan/internal/graph"
)

// readPluses decides what a bare "+" means in the names of a request's path.
//
// Iceberg's Java client before 1.12 writes a space that way, and every release of it
// writes a real plus as %2B. Clients in Go and Rust leave a real plus bare. So from any
// other client than Java's it is a plus, unless only the name with a space exists.
func (r *request) readPluses() error {
	_, path, _ := strings.Cut(cmp.Or(r.http.URL.RawPath, r.http.URL.EscapedPath()), "/namespaces/")
	if !strings.Contains(path, "+") {
		return nil
	}
	// The segments are NAMESPACE, and perhaps "tables" or "views" and then NAME.
	segments := strings.Split(path, "/")
	err := r.readPlusesOf("namespace", segments[0], r.namespaceInPath)
	if err != nil || len(segments) < 3 {
		return err
	}
	return r.readPlusesOf(strings.TrimSuffix(segments[1], "s"), segments[2], r.inPath)
}

// readPlusesOf sets one value of the path. named returns what that value now names.
func (r *request) readPlusesOf(parameter, escaped string, named func() (target, error)) error {
	literal := r.http.PathValue(parameter)
	spaced, err := url.QueryUnescape(escaped)
	if err != nil {
		return graph.Invalidf("the path cannot be read: %v", err)
	}
	if literal == "" || spaced == literal {
		return nil
	}
	if strings.HasPrefix(r.http.Header.Get("X-Client-Version"), "Apache Iceberg ") {
		r.http.SetPathValue(parameter, spaced)
		return nil
	}
	for _, name := range []string{literal, spaced} {
		r.http.SetPathValue(parameter, name)
		t, err := named()
		if err != nil {
			return err
		}
		line, err := r.At(r.ctx, t.ref)
		if err != nil {
			return err
		}
		content, err := line.Content(r.ctx, t.key)
		if err != nil || content != nil {
			return err
		}
	}
	r.http.SetPathValue(parameter, literal)
	return nil
}
