package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/graph/nessiewire"
	"portolan/internal/repo"
)

// This file brings a Nessie server's branches and tags here.

// Imported is what From did, or in a dry run would do.
type Imported struct {
	Commits int           `json:"commits"` // These are the ones that were new.
	Refs    []ImportedRef `json:"refs"`
}

// ImportedRef is one of the server's branches or tags.
type ImportedRef struct {
	Name    string          `json:"name"`
	Type    backend.RefType `json:"type"`
	Outcome Outcome         `json:"outcome"`
	// Hash is what the server's head has become here. In a dry run it is empty if that commit is new.
	Hash   graph.Hash `json:"hash"`
	Reason string     `json:"reason,omitempty"` // It says why the ref was left.
}

// Outcome says what became of a ref.
type Outcome string

// These are the outcomes.
const (
	Created   Outcome = "created"
	Moved     Outcome = "moved"
	Unchanged Outcome = "unchanged"
	Left      Outcome = "left"
)

// importedNote, with a ref's name after it, is the name of its lastImport.
const importedNote = "imported/"

// lastImport tells work that was done here since an import from the server's.
type lastImport struct {
	Server string     `json:"server"`
	Theirs graph.Hash `json:"theirs"` // This is the head on the server.
	Hash   graph.Hash `json:"hash"`   // This is what it became here.
}

// importer is one call of From.
type importer struct {
	*repo.Repo
	server *nessiewire.Client
	dryRun bool

	known   map[graph.Hash]graph.Hash // This has what each of the server's commits has become.
	commits int
	skipped map[string][]string // These are the keys that were left out, by the reason.
	tables  tableFolders
}

// From imports a server's refs and their history, and copies no data. A ref that has changed on both
// sides is left as it is, and the error then says so. Running it again takes what is new.
func From(ctx context.Context, settings *config.Config, opts backend.Options, server *nessiewire.Client,
) (done Imported, err error) {
	refs, err := server.Refs(ctx)
	if err != nil {
		return done, err
	}
	open := repo.Open
	if opts.DryRun { // The catalog may be yet to leave the iceberg backend.
		open = repo.Connect
	}
	r, err := open(ctx, settings, opts)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	i := &importer{Repo: r, server: server, dryRun: opts.DryRun, skipped: map[string][]string{}}
	if err := i.checkNotOwn(ctx, refs); err != nil {
		return done, err
	}
	if err := i.recall(ctx); err != nil {
		return done, err
	}
	defer i.warn()

	slices.SortFunc(refs, func(a, b graph.Ref) int { return strings.Compare(a.Name, b.Name) })
	var left []string
	for _, theirs := range refs {
		ref, err := i.importRef(ctx, theirs)
		done.Commits = i.commits
		if err != nil {
			return done, fmt.Errorf("import the %.300s: %w; running the command again goes on from there", theirs, err)
		}
		done.Refs = append(done.Refs, ref)
		if ref.Outcome == Left {
			left = append(left, ref.Name)
		}
	}
	if len(left) > 0 {
		return done, fault.Errorf(backend.ErrConflict, "not all refs could follow the server; these stay as they are: %s",
			words.Few(left))
	}
	return done, nil
}

// checkNotOwn refuses a server of this very catalog, as there is once serve has taken over the old server's address.
// An import would double the history, and put every table out of the reach of gc for good.
func (i *importer) checkNotOwn(ctx context.Context, refs []graph.Ref) error {
	isOwn := false
	for _, ref := range refs {
		if !i.server.IsPortolan || ref.Hash == graph.Origin {
			continue
		}
		_, err := i.Graph.Commit(ctx, ref.Hash)
		if errors.Is(err, backend.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		isOwn = true
	}
	if isOwn {
		return fault.Errorf(backend.ErrInvalid, "%s serves this catalog, or a copy of it that has nothing new; "+
			"give the address of the server that you are moving from", i.server.Address())
	}
	return nil
}

func (i *importer) warn() {
	for _, why := range slices.Sorted(maps.Keys(i.skipped)) {
		keys := slices.Compact(slices.Sorted(slices.Values(i.skipped[why])))
		i.Main.Warnf("left out %s: %s", words.Few(keys), why)
	}
	if i.tables.failure != nil {
		i.Main.Warnf("not all the server's tables can be read from here (%v); 'portolan serve' needs their files, "+
			"so check the credentials and run the command again", i.tables.failure)
	}
}

func (i *importer) importRef(ctx context.Context, theirs graph.Ref) (result ImportedRef, err error) {
	result = ImportedRef{Name: theirs.Name, Type: theirs.Type, Outcome: Left}
	if err := graph.CheckName(theirs.Name); err != nil {
		result.Reason = err.Error()
		return result, nil
	}
	var last lastImport
	if err := i.Graph.Note(ctx, importedNote+theirs.Name, &last); err != nil {
		return result, err
	}
	if last.Theirs == theirs.Hash && last.Hash != "" {
		result.Outcome, result.Hash = Unchanged, last.Hash
		return result, i.borrowHead(ctx, i.known[theirs.Hash])
	}
	if err := i.importHistory(ctx, theirs); err != nil {
		return result, err
	}
	result.Hash = i.known[theirs.Hash]
	if err := i.borrowHead(ctx, result.Hash); err != nil {
		return result, err
	}
	if i.dryRun {
		err = i.judge(ctx, &i.Graph.View, &result)
	} else {
		err = i.Update(ctx, func(tx *graph.Tx) error { return i.follow(ctx, tx, theirs, &result) })
	}
	return result, err
}

// follow brings a ref to the imported head, if that undoes nothing.
func (i *importer) follow(ctx context.Context, tx *graph.Tx, theirs graph.Ref, result *ImportedRef) error {
	err := i.judge(ctx, &tx.View, result)
	switch {
	case err != nil || result.Outcome == Left:
		return err
	case result.Outcome == Created:
		err = tx.Create(ctx, graph.Ref{Type: theirs.Type, Name: theirs.Name, Hash: result.Hash})
	case result.Outcome == Moved:
		_, err = tx.Assign(ctx, graph.Ref{Name: theirs.Name}, result.Hash)
	}
	if err != nil {
		return err
	}
	return tx.SetNote(importedNote+theirs.Name, lastImport{i.server.Address(), theirs.Hash, result.Hash})
}

// judge sets a ref's outcome.
func (i *importer) judge(ctx context.Context, v *graph.View, ref *ImportedRef) error {
	var last lastImport
	if err := v.Note(ctx, importedNote+ref.Name, &last); err != nil {
		return err
	}
	ref.Outcome, ref.Reason = Left, ""
	ours, err := v.Ref(ctx, ref.Name)
	switch {
	case errors.Is(err, backend.ErrNotFound) && last.Hash == "":
		ref.Outcome = Created
		return nil
	case errors.Is(err, backend.ErrNotFound):
		ref.Reason = "it has been deleted here" + ref.advice("portolan %[1]s %[2]s --from %[3]s")
		return nil
	case err != nil:
		return err
	case ours.Type != ref.Type:
		ref.Reason = fmt.Sprintf("the %s has its name here", ours)
		return nil
	}

	// A head that is new in a dry run is taken to follow the last one.
	base := last.Hash
	if ref.Hash != "" {
		d, err := v.Diverge(ctx, ours.Hash, ref.Hash)
		if err != nil {
			return err
		}
		base = d.Base
	}
	isEmpty := ours.Hash == graph.Origin && last.Hash == ""
	isUntouched := ours.Hash == last.Hash
	// A ref follows its own server anywhere but to an empty catalog, which is more likely lost than meant.
	mayJump := last.Server == i.server.Address() && ref.Hash != graph.Origin
	switch {
	case ours.Hash == ref.Hash:
		ref.Outcome = Unchanged
	case isEmpty || (isUntouched && (mayJump || base == ours.Hash)):
		ref.Outcome = Moved
	case isUntouched:
		ref.Reason = "the server's history of it no longer has what was imported" +
			ref.advice("portolan %[1]s %[2]s --reset %[3]s")
	case base == ref.Hash && ref.Hash != "":
		ref.Outcome = Unchanged // All that the server has is here already.
	case ref.Type == backend.Tag:
		ref.Reason = "it points elsewhere here" + ref.advice("portolan %[1]s %[2]s --reset %[3]s")
	default:
		ref.Reason = "it has work of its own here" + ref.advice("portolan merge %[3]s --into %[2]s")
	}
	return nil
}

// advice names a command, whose format takes the ref's type, its name and the imported head.
func (r *ImportedRef) advice(format string) string {
	if r.Hash == "" {
		return ""
	}
	command := fmt.Sprintf(format, strings.ToLower(string(r.Type)), r.Name, r.Hash.Short())
	return fmt.Sprintf("; '%s' takes the server's", command)
}
