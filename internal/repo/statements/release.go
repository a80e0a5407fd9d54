package statements

import (
	"context"
	"errors"
	"strings"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/repo/clients"
)

// Releaser gives versions to what engines have written, as clients.Releaser does.
type Releaser interface {
	Release(ctx context.Context, asked clients.Release) (clients.Released, error)
}

func (p *parser) release() action {
	asked := clients.Release{DryRun: p.has("DRY")}
	asked.Collection = p.collection()
	on := p.on()
	for {
		switch p.accept("MESSAGE", "VERSION", "BUMP", "BREAKING", "ALLOW") {
		case "MESSAGE":
			asked.Message = p.text("a message in quotes")
		case "VERSION":
			asked.Version = p.text("a version's number")
		case "BUMP":
			asked.Bump = backend.Bump(strings.ToLower(p.expect("PATCH", "MINOR", "MAJOR")))
		case "BREAKING":
			asked.Breaking = true
		case "ALLOW":
			p.list(func() { asked.Allow = append(asked.Allow, p.guard()) })
		default:
			return release(on, asked)
		}
	}
}

// collection reads a collection's name, or its key.
func (p *parser) collection() backend.CollectionID {
	if strings.HasPrefix(p.token.text, tables.Name+".") {
		t := p.token
		id, ours := tables.CollectionAt(p.key())
		if !ours {
			p.failAt(t, "that is not the key of a collection")
		}
		return id
	}
	t := p.value("a collection")
	p.check(t, backend.CollectionID(t.text).Validate())
	return backend.CollectionID(t.text)
}

func (p *parser) guard() backend.Guard {
	t := p.value("a guard's name")
	guard := backend.Guard(strings.ToLower(t.text))
	p.check(t, backend.PublishOptions{Allow: []backend.Guard{guard}}.Validate())
	return guard
}

func release(on place, asked clients.Release) action {
	return func(ctx context.Context, s *Session) (*Result, error) {
		asked.Ref = s.spec(on)
		if !parsed(asked.Ref).IsHead() {
			return nil, graph.ReadOnly(asked.Ref)
		}
		done, err := s.Releaser.Release(ctx, asked)
		if err != nil && !errors.Is(err, backend.ErrPostAdd) {
			return nil, err
		}
		result := table("collection", "ref", "version", "published", "rows", "breaking", "dry_run").
			add(done.Collection, done.Ref, done.Version, done.Published, done.Rows, done.Breaking, done.DryRun)
		rows := words.Count(done.Rows, "row")
		switch {
		case !done.Published:
			return result.say("Nothing has changed: %s stays at %s, with %s.", done.Collection, done.Version, rows), err
		case done.DryRun:
			return result.say("Would release %s %s on %s, with %s.", done.Collection, done.Version, done.Ref, rows), err
		}
		return result.say("Released %s %s on %s, with %s.", done.Collection, done.Version, done.Ref, rows), err
	}
}
