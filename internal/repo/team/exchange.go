package team

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/repo"
)

// This file merges a member's settings with the team's, value by value, against what both last agreed on.

// revisionNote is the graph's note of how often the shared values have changed.
const revisionNote = "members"

// values are those of one scope: the catalog, a folder of collections, or a collection. Each name starts
// with that of its sheet and a space. An empty value is the same as none.
type values map[string]string

func revisionOf(ctx context.Context, v *graph.View) (revision int, err error) {
	err = v.Note(ctx, revisionNote, &revision)
	return revision, err
}

// step is what is to happen to one sheet.
type step struct {
	sheet
	take, give values
	same       values // Both sides have these, which they did not last agree on.
	clashes    []string
	overruled  []string // These values here give way to the team's.
}

// compare works out the step for a sheet of which this member has ours, or nil if its file is lost.
func compare(s sheet, ours, was, theirs values, behavior backend.Behavior) step {
	st := step{sheet: s, take: values{}, give: values{}, same: values{}}
	names := values{}
	for _, side := range []values{ours, was, theirs} {
		maps.Copy(names, side)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if s.only != nil && !slices.Contains(s.only, name) {
			continue
		}
		o, w, t := ours[name], was[name], theirs[name]
		lost := ours == nil || (s.yields && o == "")
		switch {
		case o == t && o == w:
		case o == t:
			st.same[name] = t
		case lost || o == w:
			st.take[name] = t
		case t == w || (behavior == backend.Force && !s.yields):
			st.give[name] = o
		case s.yields:
			st.take[name] = t
		case behavior == backend.Drop:
			st.take[name] = t
			st.overruled = append(st.overruled, fmt.Sprintf("%s is now the team's %.200q, and was %.200q here",
				s.describe(name), s.show(t), s.show(o)))
		default:
			st.clashes = append(st.clashes, fmt.Sprintf("%s (%.80q here, %.80q there)", s.describe(name), s.show(o), s.show(t)))
		}
	}
	return st
}

func (st step) isEmpty() bool { return len(st.take)+len(st.give)+len(st.same) == 0 }

// of returns the values of one sheet, by their own names.
func (all values) of(s sheet) values {
	own := values{}
	for name, value := range all {
		if name, ok := strings.CutPrefix(name, s.name+" "); ok {
			own[name] = value
		}
	}
	return own
}

// with returns the values after some changes to a sheet.
func (all values) with(s sheet, changes values) values {
	next := values{}
	maps.Copy(next, all)
	for name, value := range changes {
		next[s.name+" "+name] = value
	}
	maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	return next
}

// exchanging is one attempt at an exchange.
type exchanging struct {
	*Member
	revision int
	theirs   map[string]values // The keys are scopes.
	steps    []step
	clashes  []string
}

// plan compares every sheet. It passes over one with a mistake, which a release refuses by itself.
func (m *Member) plan(ctx context.Context, known memory, behavior backend.Behavior) (*exchanging, error) {
	e := &exchanging{Member: m, theirs: map[string]values{}}
	var err error
	e.revision, err = revisionOf(ctx, &m.Graph.View)
	if err != nil {
		return nil, err
	}
	notes, err := graph.Notes[values](ctx, &m.Graph.View, repo.MembersNote)
	if err != nil {
		return nil, err
	}
	for scope, note := range notes {
		e.theirs[scope] = *note
	}
	if known.Team == "" { // A newcomer's values must not replace the team's.
		behavior = backend.Drop
	}
	sheets, err := sheetsOf(m.Main.Folder, e.theirs, known.Agreed[""])
	if err != nil {
		return nil, err
	}
	for _, s := range sheets {
		ours, err := s.read()
		if err != nil {
			continue
		}
		st := compare(s, ours, known.Agreed[s.scope].of(s), e.theirs[s.scope].of(s), behavior)
		e.clashes = append(e.clashes, st.clashes...)
		if !st.isEmpty() {
			e.steps = append(e.steps, st)
		}
	}
	return e, nil
}

// exchange starts from the graph as it was last read, and returns what keeps this member from changing
// anything. The caller holds m.mu.
func (m *Member) exchange(ctx context.Context, behavior backend.Behavior) error {
	if m.Team.ID == "" {
		return nil
	}
	m.looked = time.Now()
	e, err := m.merge(ctx, behavior)
	switch {
	case err != nil:
		m.trouble = fmt.Errorf("the team's settings could not be exchanged: %w", err)
	case len(e.clashes) > 0:
		m.trouble = fault.Errorf(backend.ErrConflict, "%s was changed both here and by a colleague; "+
			"'portolan config sync --behavior force' keeps yours, and '--behavior drop' takes the team's", words.Few(e.clashes))
	default:
		m.trouble = nil
	}
	if err == nil {
		m.revision = e.revision
	}
	return m.trouble
}

// merge gives and takes what has changed. It takes no lock and makes no request
// of its own unless something has changed.
func (m *Member) merge(ctx context.Context, behavior backend.Behavior) (*exchanging, error) {
	known, err := readMemory(m.Main.Folder)
	if err != nil {
		return nil, err
	}
	e, err := m.plan(graphstore.Recent(ctx), known, behavior)
	if err != nil || (len(e.steps) == 0 && known.Team != "") {
		return e, err
	}
	err = remember(ctx, m.Main.Folder, func(known *memory) error {
		// Another process in this folder may have agreed on later values than this one has read.
		_, err := revisionOf(ctx, &m.Graph.View)
		if err != nil {
			return err
		}
		// Taking in another remote brings up more to exchange.
		for range 2 {
			err := tables.Retry(ctx, "the team's settings", func() (err error) {
				e, err = m.plan(graphstore.Recent(ctx), *known, behavior)
				if err != nil {
					return err
				}
				return e.give(ctx)
			})
			if err != nil {
				return err
			}
			if err := e.take(known); err != nil {
				return err
			}
		}
		return nil
	})
	return e, err
}

// give stores this member's changes, unless a colleague has just stored some.
func (e *exchanging) give(ctx context.Context) error {
	next := map[string]values{}
	for i, st := range e.steps {
		if e.dryRun {
			e.steps[i].give = nil
		} else if len(st.give) > 0 {
			e.theirs[st.scope] = e.theirs[st.scope].with(st.sheet, st.give)
			next[st.scope] = e.theirs[st.scope]
		}
	}
	if len(next) == 0 {
		return nil
	}
	err := e.Update(ctx, func(tx *graph.Tx) error {
		now, err := revisionOf(ctx, &tx.View)
		if err != nil {
			return err
		}
		if now != e.revision {
			return tables.ErrRace
		}
		return errors.Join(share(tx, next), tx.SetNote(revisionNote, now+1))
	})
	if err == nil {
		e.revision++
	}
	return err
}

func share(tx *graph.Tx, scopes map[string]values) error {
	for scope, shared := range scopes {
		if err := tx.SetNote(repo.MembersNote+scope, shared); err != nil {
			return err
		}
	}
	return nil
}

// take writes colleagues' changes to this member's files, and notes what both sides now agree on.
func (e *exchanging) take(known *memory) error {
	var failures []error
	for _, st := range e.steps {
		known.Agreed[st.scope] = known.Agreed[st.scope].with(st.sheet, st.same).with(st.sheet, st.give)
		if len(st.take) == 0 {
			continue
		}
		names := slices.Sorted(maps.Keys(st.take))
		if err := st.write(st.take); err != nil {
			failures = append(failures, fmt.Errorf("take in %s: %w", st.describe(names[0]), err))
			continue
		}
		known.Agreed[st.scope] = known.Agreed[st.scope].with(st.sheet, st.take)
		for _, note := range st.overruled {
			e.Main.Warn(note)
		}
		if known.Team != "" && !st.yields && len(st.overruled) == 0 {
			e.Main.Warnf("%s is now as the team has it", st.describe(words.Few(names)))
		}
	}
	known.Team = e.Team.ID
	return errors.Join(failures...)
}
