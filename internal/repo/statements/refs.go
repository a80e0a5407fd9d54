package statements

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	"portolan/internal/repo/branches"
)

// This file has the statements on branches and tags.

func refTable(refs ...graph.Ref) *Result {
	result := table("type", "name", "hash")
	for _, ref := range refs {
		result.add(ref.Type, ref.Name, ref.Hash)
	}
	return result
}

func createRef(ref graph.Ref, from place, ifAbsent bool) action {
	return atPlace(from, func(ctx context.Context, s *Session, source graph.Ref) (*Result, error) {
		made, err := s.Catalog.Create(ctx, ref.Type, ref.Name, source)
		if ifAbsent && graph.HasCode(err, graph.RefExists) {
			made, err = s.resolve(ctx, place{Type: ref.Type, Name: ref.Name})
			if err == nil {
				return refTable(made).say("The %s already exists, at %s.", made, made.Hash.Short()), nil
			}
		}
		if err != nil {
			return nil, err
		}
		return refTable(made).say("Made the %s at %s.", made, made.Hash.Short()), nil
	})
}

func dropRef(ref graph.Ref, ifExists bool) action {
	return func(ctx context.Context, s *Session) (*Result, error) {
		dropped, err := s.Catalog.Delete(ctx, ref)
		if ifExists && graph.HasCode(err, graph.RefNotFound) {
			return refTable().say("There is no %s.", ref), nil
		}
		if err != nil {
			return nil, err
		}
		if s.nameInUse() == ref.Name {
			s.Ref = backend.DefaultBranch
		}
		return refTable(dropped).say("Deleted the %s, which was at %s.", dropped, dropped.Hash.Short()), nil
	}
}

func assignRef(ref graph.Ref, to place) action {
	return func(ctx context.Context, s *Session) (*Result, error) {
		ref.Name = cmp.Or(ref.Name, s.nameInUse())
		target, err := graph.ResolveTarget(ctx, s.Catalog.Resolve, s.spec(to))
		if err != nil {
			return nil, err
		}
		if err := to.checkType(target); err != nil {
			return nil, err
		}
		moved, err := s.Catalog.Assign(ctx, ref, target)
		if err != nil && !errors.Is(err, backend.ErrPostAdd) {
			return nil, err
		}
		return refTable(moved).say("The %s is now at %s.", moved, moved.Hash.Short()), err
	}
}

func use(p place) action {
	return atPlace(p, func(_ context.Context, s *Session, ref graph.Ref) (*Result, error) {
		if parsed(s.spec(p)).IsHead() {
			s.Ref = ref.Name
		} else {
			s.Ref = ref.Name + "@" + string(ref.Hash)
		}
		return refTable(ref).say("Using %s, at %s.", cmp.Or(ref.Name, "a commit"), ref.Hash.Short()), nil
	})
}

func showRef(p place) action {
	return atPlace(p, func(_ context.Context, _ *Session, ref graph.Ref) (*Result, error) {
		return refTable(ref), nil
	})
}

func listRefs(chosen selection) action {
	return func(ctx context.Context, s *Session) (*Result, error) {
		refs, err := s.Catalog.Refs(ctx)
		if err != nil {
			return nil, err
		}
		var listed []graph.Ref
		for _, ref := range refs {
			var unread error
			matches, err := chosen.matches(ctx, ref.Name, func() filter.Variables {
				variables := filter.Ref(ref)
				variables["commit"] = func() any {
					var head []*graph.Commit
					head, unread = s.Catalog.Log(ctx, ref, 1)
					return filter.Commit(append(head, new(graph.Commit))[0])
				}
				return variables
			})
			if unread != nil {
				return nil, unread
			}
			if err != nil {
				return nil, err
			}
			if matches {
				listed = append(listed, ref)
			}
		}
		return refTable(listed...), nil
	}
}

func showLog(p place, limit int) action {
	return atPlace(p, func(ctx context.Context, s *Session, ref graph.Ref) (*Result, error) {
		commits, err := s.Catalog.Log(ctx, ref, limit)
		if err != nil {
			return nil, err
		}
		result := table("hash", "time", "author", "committer", "message")
		for _, c := range commits {
			result.add(c.Hash, c.Time, strings.Join(c.Authors, ", "), c.Committer, c.Message)
		}
		return result, nil
	})
}

func merge(source place, m branches.Request) action {
	return atPlace(source, func(ctx context.Context, s *Session, from graph.Ref) (*Result, error) {
		m.Source = from
		into := place{Name: m.Into}
		if m.Into == "" && s.nameInUse() == m.Source.Name {
			into.Name = backend.DefaultBranch
		}
		target, err := s.branch(ctx, into)
		if err != nil {
			return nil, err
		}
		m.Into, m.Seen = target.Name, target.Hash
		merged, err := s.Catalog.Merge(ctx, m)
		if err != nil && !errors.Is(err, backend.ErrPostAdd) && !graph.HasCode(err, graph.RefConflict) {
			return nil, err
		}
		result := table("key", "behavior", "conflict", "version", "hash")
		versions := map[graph.Key]any{}
		for _, v := range merged.Versions {
			if v.Version != "" {
				versions[tables.KeyOf(v.Collection)] = v.Version
			}
		}
		for _, d := range merged.Details {
			var conflict any
			if len(d.Conflicts) > 0 {
				conflict = d.Conflicts[0].Type
			}
			result.add(d.Key.String(), d.Behavior, conflict, versions[d.Key], merged.After)
		}
		switch {
		case merged.After != merged.Before:
			result.say("Merged the %s into %s, which is now at %s.%s",
				m.Source, m.Into, merged.After.Short(), versionsOf(merged))
		case err == nil && !m.DryRun:
			result.say("There is nothing to merge from the %s into %s.", m.Source, m.Into)
		}
		return result, err
	})
}

func versionsOf(merged branches.Merged) (text string) {
	for _, v := range merged.Versions {
		text += "\n  " + string(v.Collection) + " " + cmp.Or(v.Version, "is gone")
	}
	return text
}
