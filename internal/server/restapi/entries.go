package restapi

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/server/facade"
	"portolan/internal/server/httpjson"
)

// This file has what tables, views and namespaces share.

var nouns = map[graph.Type]string{
	graph.Table: "Table", graph.SQLView: "View", graph.Function: "Function", graph.Namespace: "Namespace",
}

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

// target is a key at a ref.
type target struct {
	key graph.Key
	ref string
}

// named reads a name that may be t@ref, t#hash, t#time or t@ref#hash.
func (r *request) named(id identifier) (t target, err error) {
	name, moment, pinned := strings.Cut(strings.Trim(id.Name, "`"), "#")
	name, t.ref, _ = strings.Cut(name, "@")
	t.ref = cmp.Or(t.ref, r.ref)
	if pinned && graph.IsHash(moment) {
		// If the spec is wrong, resolving it says so.
		spec, _ := graph.ParseSpec(t.ref)
		t.ref = spec.Name + "@" + moment
	} else if pinned {
		t.ref += "*" + moment
	}
	t.key, err = graph.NewKey(append(id.Namespace, name)...)
	return t, err
}

func (r *request) namespaceParts() []string {
	return strings.Split(r.http.PathValue("namespace"), "\x1f")
}

// inPath returns what the request's path names.
func (r *request) inPath() (target, error) {
	name := r.http.PathValue("table") + r.http.PathValue("view")
	if name != "" {
		return r.named(identifier{r.namespaceParts(), name})
	}
	return r.namespaceInPath()
}

func (r *request) namespaceInPath() (target, error) {
	key, err := graph.NewKey(r.namespaceParts()...)
	return target{key, r.ref}, err
}

// find returns a content that must be there, with that type.
func (r *request) find(line facade.Line, kind graph.Type, key graph.Key) (*graph.Content, error) {
	c, err := line.Content(r.ctx, key)
	if err == nil && !c.Is(kind) {
		err = httpjson.Named(http.StatusNotFound, "NoSuch"+nouns[kind]+"Exception", "%s does not exist: %s, on the %s",
			nouns[kind], key, line.Ref())
	}
	return c, err
}

// checkFree refuses a key that is taken, or whose namespace does not exist.
func (r *request) checkFree(line facade.Line, kind graph.Type, key graph.Key) error {
	_, ours := tables.CollectionAt(key)
	if ours && kind == graph.SQLView {
		return graph.Invalidf("the namespace %s is for collections; put the view in another", tables.Name)
	}
	c, err := line.Content(r.ctx, key)
	switch {
	case err != nil:
	case c.Is(kind):
		err = httpjson.Named(http.StatusConflict, "AlreadyExistsException", "%s already exists: %s", nouns[kind], key)
	case c != nil:
		err = httpjson.Named(http.StatusConflict, "AlreadyExistsException", "%s with same name already exists: %s",
			nouns[c.Type], key)
	case key.Parent() != "":
		_, err = r.find(line, graph.Namespace, key.Parent())
	}
	return err
}

// found returns what the request's path names, which must be there.
func (r *request) found(kind graph.Type) (facade.Line, *graph.Content, error) {
	line, err := r.At(r.ctx, r.path.ref)
	if err != nil {
		return nil, nil, err
	}
	c, err := r.find(line, kind, r.path.key)
	return line, c, err
}

func exists(kind graph.Type) func(*request) (any, error) {
	return func(r *request) (any, error) {
		_, _, err := r.found(kind)
		return nil, err
	}
}

// children returns a page of the keys of one type in a namespace, and the next page's token.
func (r *request) children(namespace graph.Key, kind graph.Type) (keys []graph.Key, next *string, err error) {
	page, err := httpjson.ReadPage(r.http, "pageSize", "pageToken")
	if err != nil {
		return nil, nil, err
	}
	line, err := r.At(r.ctx, r.ref)
	if err == nil && namespace != "" {
		_, err = r.find(line, graph.Namespace, namespace)
	}
	if err != nil {
		return nil, nil, err
	}
	for entry, err := range line.Children(r.ctx, namespace, graph.Key(page.From)) {
		switch {
		case err != nil:
			return nil, nil, err
		case entry.Content.Is(kind) && page.Full(len(keys)):
			return keys, new(httpjson.Token(entry.Key)), nil
		case entry.Content.Is(kind):
			keys = append(keys, entry.Key)
		}
	}
	return keys, nil, nil
}

func list(kind graph.Type) func(*request) (any, error) {
	return func(r *request) (any, error) {
		keys, next, err := r.children(r.path.key, kind)
		identifiers := make([]identifier, len(keys))
		for i, key := range keys {
			identifiers[i] = identifier{r.path.key.Elements(), key.Name()}
		}
		return map[string]any{"identifiers": identifiers, "next-page-token": next}, err
	}
}

// drop deletes no files, because other commits have them. That is for gc.
func drop(kind graph.Type) func(*request) (any, error) {
	return func(r *request) (any, error) {
		return nil, r.change(r.path.ref, func(e *edit) error {
			e.message = fmt.Sprintf("Drop %s %s", kind, r.path.key)
			if kind == graph.Namespace {
				e.message = "delete namespace " + r.path.key.String()
			}
			e.add(graph.Delete, r.path.key, nil)
			_, err := r.find(e, kind, r.path.key)
			return err
		})
	}
}

func rename(kind graph.Type) func(*request) (any, error) {
	return func(r *request) (any, error) {
		var body struct{ Source, Destination identifier }
		if err := httpjson.Read(r.http, &body); err != nil {
			return nil, err
		}
		from, err := r.named(body.Source)
		if err != nil {
			return nil, err
		}
		to, err := r.named(body.Destination)
		if err != nil {
			return nil, err
		}
		if from.ref != to.ref {
			return nil, graph.Invalidf("a rename stays on one branch, so give both names the same ref")
		}
		// gc would take the files of the renamed table for a later collection's leftovers.
		_, ours := tables.CollectionAt(from.key)
		if ours && r.Repo == nil {
			return nil, graph.Invalidf("%s is in a collection's folder, which is for released versions, so it cannot be "+
				"renamed; copy its rows to a new table", from.key)
		}
		return nil, r.change(from.ref, func(e *edit) error {
			c, err := r.find(e, kind, from.key)
			if err != nil {
				return err
			}
			e.message = fmt.Sprintf("rename %s %s to %s", strings.ToLower(nouns[kind]), from.key, to.key)
			e.add(graph.Delete, from.key, nil)
			e.add(graph.Put, to.key, c)
			return r.checkFree(e, kind, to.key)
		})
	}
}
