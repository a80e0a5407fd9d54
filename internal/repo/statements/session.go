// Package statements runs the statements of Nessie's command line and of its Spark
// extensions, such as "CREATE BRANCH dev FROM main".
package statements

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	"portolan/internal/repo/branches"
	"portolan/internal/repo/clients"
)

// Catalog is what statements run against. The contents that it returns have
// absolute locations.
type Catalog interface {
	Refs(ctx context.Context) ([]graph.Ref, error)
	Resolve(ctx context.Context, spec string) (graph.Ref, error)
	Create(ctx context.Context, t backend.RefType, name string, from graph.Ref) (graph.Ref, error)
	Assign(ctx context.Context, expected, to graph.Ref) (graph.Ref, error)
	Delete(ctx context.Context, expected graph.Ref) (graph.Ref, error)
	Log(ctx context.Context, at graph.Ref, limit int) ([]*graph.Commit, error)

	Entries(ctx context.Context, at graph.Ref) ([]graph.Entry, error)
	// Content returns nil if the key holds nothing.
	Content(ctx context.Context, at graph.Ref, key graph.Key) (*graph.Content, error)
	Commit(ctx context.Context, c clients.Request) (graph.Ref, []graph.Change, error)
	Merge(ctx context.Context, m branches.Request) (branches.Merged, error)
	RestoreKeys(
		ctx context.Context, branch string, keys []graph.Key, from graph.Hash, message string, dryRun bool,
	) (branches.Merged, error)
}

// Target is a catalog in a folder or on a server. One with the iceberg backend can only release.
type Target struct {
	Catalog  Catalog
	Releaser Releaser
	// NoCatalog is what a statement fails with if it needs a part that is nil.
	NoCatalog error
}

// Session is a run of statements, which share the ref in use.
type Session struct {
	Target        // Without a local catalog, this is empty until CONNECT.
	Ref    string // Ref is a spec, and is empty for the default branch.
	Exited bool

	// Connect opens the catalog that a server has.
	Connect func(ctx context.Context, address string, options map[string]string) (Target, error)
}

// Result is what a statement has to say.
type Result struct {
	Statement string           `json:"statement"`
	Message   string           `json:"message,omitempty"`
	Columns   []string         `json:"columns"`
	Rows      []map[string]any `json:"rows"`
}

func table(columns ...string) *Result { return &Result{Columns: columns} }

func (r *Result) add(values ...any) *Result {
	row := map[string]any{}
	for i, value := range values {
		row[r.Columns[i]] = value
	}
	r.Rows = append(r.Rows, row)
	return r
}

func (r *Result) say(format string, args ...any) *Result {
	r.Message = fmt.Sprintf(format, args...)
	return r
}

// action may return both, for a change that stands or a merge that conflicts.
type action func(context.Context, *Session) (*Result, error)

// Run runs a statement. It may return a result together with an error.
func (s *Session) Run(ctx context.Context, statement Statement) (*Result, error) {
	needsNone := slices.Contains([]string{"CONNECT TO", "HELP", "EXIT"}, statement.Name)
	if s.Catalog == nil && !needsNone && (statement.Name != "RELEASE" || s.Releaser == nil) {
		return nil, s.NoCatalog
	}
	result, err := statement.run(ctx, s)
	if result != nil {
		result.Statement = statement.Name
		// JSON must show empty lists, and not null.
		result.Columns = append([]string{}, result.Columns...)
		result.Rows = append([]map[string]any{}, result.Rows...)
	}
	return result, err
}

// parsed returns the parts of a spec. If the spec is wrong, resolving it says so.
func parsed(text string) graph.Spec {
	spec, _ := graph.ParseSpec(text)
	return spec
}

// nameInUse returns the name of the ref in use, which is empty for a detached commit.
func (s *Session) nameInUse() string { return parsed(s.Ref).Name }

// spec returns the way in which a place names its commit.
func (s *Session) spec(p place) string {
	spec := cmp.Or(p.Name, s.Ref, backend.DefaultBranch)
	if strings.HasPrefix(p.At, "@") {
		return parsed(spec).Name + p.At
	}
	return spec + p.At
}

func (s *Session) resolve(ctx context.Context, p place) (graph.Ref, error) {
	ref, err := s.Catalog.Resolve(ctx, s.spec(p))
	if err != nil {
		return ref, err
	}
	return ref, p.checkType(ref)
}

// atPlace returns the action that resolves a place, and then goes on with its ref.
func atPlace(p place, do func(context.Context, *Session, graph.Ref) (*Result, error)) action {
	return func(ctx context.Context, s *Session) (*Result, error) {
		ref, err := s.resolve(ctx, p)
		if err != nil {
			return nil, err
		}
		return do(ctx, s, ref)
	}
}

// checkType refuses a tag where the statement said BRANCH, and the reverse.
func (p place) checkType(ref graph.Ref) error {
	if p.Type == "" || ref.Type == backend.Detached {
		return nil
	}
	return ref.CheckType(p.Type)
}

// branch resolves a place that is to be changed.
func (s *Session) branch(ctx context.Context, p place) (graph.Ref, error) {
	ref, err := s.resolve(ctx, p)
	if err != nil {
		return ref, err
	}
	return ref, parsed(s.spec(p)).CheckWritable(ref)
}

func (s selection) matches(ctx context.Context, name string, variables func() filter.Variables) (bool, error) {
	if !strings.HasPrefix(name, s.prefix) || !strings.Contains(name, s.middle) {
		return false, nil
	}
	return s.filter.Match(ctx, variables)
}

func connect(address string, on place, options map[string]string) action {
	return func(ctx context.Context, s *Session) (*Result, error) {
		target, err := s.Connect(ctx, address, options)
		if err != nil {
			return nil, err
		}
		next := *s
		next.Target, next.Ref = target, ""
		if target.Catalog == nil {
			if on.Name != "" && on.Name != backend.DefaultBranch {
				return nil, target.NoCatalog
			}
			*s = next
			return table().say("Connected. The server has no branches, so it takes only RELEASE."), nil
		}
		result, err := use(on)(ctx, &next)
		if err == nil {
			*s = next
		}
		return result, err
	}
}

func help(topic string) action {
	return func(context.Context, *Session) (*Result, error) {
		result := table("statement")
		for _, form := range forms {
			lacks := func(word string) bool { return !strings.Contains(form, word) }
			if !slices.ContainsFunc(strings.Fields(topic), lacks) {
				result.add(form)
			}
		}
		if result.Rows == nil {
			return nil, graph.Invalidf("no statement has the words %.80q; HELP alone lists them all", topic)
		}
		return result, nil
	}
}

func exit(_ context.Context, s *Session) (*Result, error) {
	s.Exited = true
	return table(), nil
}
