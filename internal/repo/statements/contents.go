package statements

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	"portolan/internal/repo/clients"
)

// This file has the statements on tables, views and namespaces.

func nounOf(t graph.Type) string { return strings.ToLower(strings.TrimPrefix(string(t), "ICEBERG_")) }

func listContents(p place, chosen selection) action {
	return atPlace(p, func(ctx context.Context, s *Session, ref graph.Ref) (*Result, error) {
		entries, err := s.Catalog.Entries(ctx, ref)
		if err != nil {
			return nil, err
		}
		result := table("type", "key", "id")
		for _, e := range entries {
			matches, err := chosen.matches(ctx, e.Key.String(), func() filter.Variables { return filter.Entry(e) })
			if err != nil {
				return nil, err
			}
			if matches {
				result.add(e.Content.Type, e.Key.String(), e.Content.ID)
			}
		}
		return result, nil
	})
}

// existing returns a content that must be there, with that type.
func (s *Session) existing(ctx context.Context, at graph.Ref, t graph.Type, key graph.Key) (*graph.Content, error) {
	c, err := s.Catalog.Content(ctx, at, key)
	switch {
	case err != nil || c.Is(t):
		return c, err
	case c != nil:
		return nil, graph.Invalidf("%s is a %s, and not a %s", key, nounOf(c.Type), nounOf(t))
	}
	entries, err := s.Catalog.Entries(ctx, at)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if e.Content.Is(t) {
			names = append(names, e.Key.String())
		}
	}
	return nil, graph.Errorf(graph.ContentNotFound, "the %s %s was not found on the %s; the nearest that exist: %s",
		nounOf(t), key, at, cmp.Or(words.Nearest(key.String(), names), "none"))
}

func showContent(t graph.Type, p place, key graph.Key) action {
	return atPlace(p, func(ctx context.Context, s *Session, ref graph.Ref) (*Result, error) {
		c, err := s.existing(ctx, ref, t, key)
		switch {
		case err != nil:
			return nil, err
		case t == graph.Namespace:
			properties := map[string]string{}
			maps.Copy(properties, c.Properties)
			return table("type", "key", "id", "properties").add(t, key.String(), c.ID, properties), nil
		case t == graph.SQLView:
			result := table("type", "key", "id", "version_id", "metadata_location")
			return result.add(t, key.String(), c.ID, c.Snapshot, c.Metadata), nil
		}
		var snapshot any
		if c.Snapshot != 0 {
			snapshot = strconv.FormatInt(c.Snapshot, 10)
		}
		result := table("type", "key", "id", "snapshot_id", "metadata_location")
		return result.add(t, key.String(), c.ID, snapshot, c.Metadata), nil
	})
}

// change commits the operation that plan returns for the head of a branch.
func change(p place, message string, plan func(context.Context, *Session, graph.Ref) (graph.Operation, error)) action {
	return func(ctx context.Context, s *Session) (*Result, error) {
		branch, err := s.branch(ctx, p)
		if err != nil {
			return nil, err
		}
		operation, err := plan(ctx, s, branch)
		if err != nil {
			return nil, err
		}
		head, _, err := s.Catalog.Commit(ctx, clients.Request{
			Branch: branch.Name, Seen: branch.Hash, Meta: graph.Meta{Message: message},
			Operations: []graph.Operation{operation}, Writer: admit.Owner,
		})
		if err != nil && !errors.Is(err, backend.ErrPostAdd) {
			return nil, err
		}
		return refTable(head).say("%s on %s, which is now at %s.", message, head.Name, head.Hash.Short()), err
	}
}

func dropContent(t graph.Type, key graph.Key, p place) action {
	message := fmt.Sprintf("Dropped the %s %s", nounOf(t), key)
	return change(p, message, func(ctx context.Context, s *Session, at graph.Ref) (graph.Operation, error) {
		_, err := s.existing(ctx, at, t, key)
		return graph.Operation{Action: graph.Delete, Key: key}, err
	})
}

func createNamespace(key graph.Key, p place, properties map[string]string) action {
	message := "Made the namespace " + key.String()
	return change(p, message, func(ctx context.Context, s *Session, at graph.Ref) (graph.Operation, error) {
		c, err := s.Catalog.Content(ctx, at, key)
		if err != nil {
			return graph.Operation{}, err
		}
		namespace := &graph.Content{Type: graph.Namespace, Properties: properties}
		return graph.Operation{Action: graph.Put, Key: key, Content: namespace}, graph.Refuse(graph.Compare(key, nil, c))
	})
}

func alterNamespace(key graph.Key, p place, set map[string]string, remove []string) action {
	message := "Changed the namespace " + key.String()
	return change(p, message, func(ctx context.Context, s *Session, at graph.Ref) (graph.Operation, error) {
		c, err := s.existing(ctx, at, graph.Namespace, key)
		if err != nil {
			return graph.Operation{}, err
		}
		return graph.Operation{Action: graph.Put, Key: key, Content: c.WithProperties(set, remove)}, nil
	})
}

// reversion is a REVERT CONTENT.
type reversion struct {
	keys                 []graph.Key
	branch, from         place
	dryRun, allowDeletes bool
}

func (r reversion) run(ctx context.Context, s *Session) (*Result, error) {
	branch, err := s.branch(ctx, r.branch)
	if err != nil {
		return nil, err
	}
	r.from.Name = cmp.Or(r.from.Name, branch.Name)
	from, err := s.resolve(ctx, r.from)
	if err != nil {
		return nil, err
	}
	keys := slices.Compact(slices.Sorted(slices.Values(r.keys)))
	var names []string
	for _, key := range keys {
		c, err := s.Catalog.Content(ctx, from, key)
		if err != nil {
			return nil, err
		}
		if c == nil && !r.allowDeletes {
			return nil, graph.Errorf(graph.ContentNotFound, "%s was not found in commit %s; to delete it, add ALLOW DELETES",
				key, from.Hash.Short())
		}
		names = append(names, key.String())
	}
	message := fmt.Sprintf("Reverted %s to commit %s", words.Few(names), from.Hash.Short())
	done, err := s.Catalog.RestoreKeys(ctx, branch.Name, keys, from.Hash, message, r.dryRun)
	if err != nil && !errors.Is(err, backend.ErrPostAdd) {
		return nil, err
	}
	result := table("key", "changed", "hash")
	for _, key := range keys {
		result.add(key.String(), slices.Contains(done.Keys, key), done.After)
	}
	if done.After != done.Before {
		result.say("%s on %s, which is now at %s.%s", message, branch.Name, done.After.Short(), versionsOf(done))
	}
	return result, err
}
