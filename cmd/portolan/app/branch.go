package app

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/config"
	"portolan/internal/graph"
)

// refCommand returns "branch" or "tag".
func refCommand(t backend.RefType) *command {
	noun := strings.ToLower(string(t))
	c := &command{
		name: noun, args: "[NAME]",
		flags: []cli.Flag{
			stringFlag("from", "start it at `REF` (default: the one in use)"),
			boolFlag("delete", "delete it; 'gc' then frees the files that only it had"),
			stringFlag("reset", "move it to `REF`"),
		},
		run: func(s *session) (result, error) { return runRef(s, t) },
	}
	if t == backend.Tag {
		c.summary = "List, make, move or delete tags"
		c.details = "A tag names a state of the whole catalog, and keeps its current versions from being pruned."
		c.example = "portolan tag year-end-2026\nportolan info parks --ref year-end-2026"
		return c
	}
	c.summary = "List, make, move or delete branches"
	c.example = "portolan branch dev\nportolan branch main --reset main~1"
	c.details = "Resetting main rolls the whole catalog back. STAC and the remote follow, and the versions\n" +
		"that it leaves behind are withdrawn but kept."
	return c
}

type reference struct {
	Type backend.RefType `json:"type"`
	Name string          `json:"name"`
	Hash string          `json:"hash"`
}

type references struct {
	References []reference `json:"references"`
}

func short(hash string) string { return graph.Hash(hash).Short() }

// checkRefFlags allows at most one of the flags of branch and tag, and only with a name.
func (s *session) checkRefFlags() error {
	var given []string
	for _, flag := range []string{"from", "delete", "reset"} {
		if !s.flags.IsSet(flag) {
			continue
		}
		if s.flags.String(flag) == "" {
			return s.usagef("--%s is empty", flag)
		}
		given = append(given, "--"+flag)
	}
	switch {
	case len(given) > 1:
		return s.usagef("%s cannot be given together", strings.Join(given, " and "))
	case len(given) > 0 && len(s.args) == 0:
		return s.usagef("%s needs the %s's NAME", given[0], s.name)
	}
	return nil
}

func runRef(s *session, t backend.RefType) (result, error) {
	if err := s.checkRefFlags(); err != nil {
		return result{}, err
	}
	b, err := opened[backend.Brancher](s)
	if err != nil {
		return result{}, err
	}
	if len(s.args) == 0 {
		return listRefs(s, b, t)
	}
	var ref backend.Reference
	var said string
	name := s.args[0]
	switch {
	case s.flags.Bool("delete"):
		ref, err = b.DeleteReference(s.ctx, t, name)
		if err == nil {
			err = s.leaveDeleted(b)
		}
		said = "Deleted the %s %s, which was at %s."
	case s.flags.IsSet("reset"):
		before, _ := b.Resolve(s.ctx, name) // If it fails, so does the reset.
		ref, err = b.ResetReference(s.ctx, t, name, s.flags.String("reset"))
		said = "Moved the %s %s from " + short(before.Hash) + " to %s."
	default:
		ref, err = b.CreateReference(s.ctx, t, name, s.flags.String("from"))
		said = "Made the %s %s at %s."
	}
	if !stands(err) {
		return result{}, err
	}
	return result{references{[]reference{reference(ref)}}, func(p *output.Printer) {
		p.Linef(said, s.name, ref.Name, short(ref.Hash))
	}}, err
}

// leaveDeleted goes back to the default branch if the ref that was switched to is gone.
func (s *session) leaveDeleted(b backend.Brancher) error {
	chosen := s.config.Stored(config.Ref)
	if chosen == "" {
		return nil
	}
	_, err := b.Resolve(s.ctx, chosen)
	if !errors.Is(err, backend.ErrNotFound) {
		return nil
	}
	s.printer.Warn(fmt.Sprintf("%s was in use, so now %s is", chosen, backend.DefaultBranch))
	return s.config.Set(config.Ref, "")
}

func listRefs(s *session, b backend.Brancher, t backend.RefType) (result, error) {
	all, err := b.References(s.ctx)
	if err != nil {
		return result{}, err
	}
	data := references{[]reference{}}
	table := output.NewTable(s.name, "COMMIT", "TIME (UTC)", "STATE", "MESSAGE")
	for _, ref := range all {
		if ref.Type != t {
			continue
		}
		data.References = append(data.References, reference(ref))
		row := []string{ref.Name, short(ref.Hash), "-", "", "(no commits)"}
		if ref.Name == s.refInUse() {
			row[3] = "in use"
		}
		head, err := b.Log(s.ctx, ref.Hash, 1)
		if err != nil {
			return result{}, err
		}
		if len(head) > 0 {
			row[2], row[4] = showTime(head[0].Time), subjectOf(head[0])
		}
		table.Add(output.Plain, row...)
	}
	if len(data.References) == 0 {
		s.printer.Warn("there are no tags yet; make one with 'portolan tag NAME'")
		return result{data: data}, nil
	}
	return result{data, func(p *output.Printer) { p.Table(table) }}, nil
}

func switchCommand() *command {
	return &command{
		name: "switch", args: "REF", summary: "Choose the branch that later commands work on",
		details: "It leaves your working files alone. A tag or an earlier commit can be read, but not changed.",
		example: "portolan switch dev",
		run:     runSwitch,
	}
}

func runSwitch(s *session) (result, error) {
	s.ref = s.args[0]
	if strings.HasPrefix(s.ref, "HEAD") || strings.HasPrefix(s.ref, "~") {
		s.ref = "" // It starts from the ref in use.
	}
	b, err := opened[backend.Brancher](s)
	if err != nil {
		return result{}, err
	}
	ref, err := b.Resolve(s.ctx, s.args[0])
	if err != nil {
		return result{}, err
	}
	chosen, note := ref.Name, ""
	spec, err := graph.ParseSpec(s.args[0])
	if err != nil || !spec.IsHead() { // "main~1" must not move with main.
		chosen = ref.Name + "@" + ref.Hash
	}
	if chosen != ref.Name || ref.Type != backend.Branch {
		note = " It can be read, but not changed."
	}
	if chosen == backend.DefaultBranch {
		chosen = ""
	}
	if err := s.config.Ensure(s.config.Get(config.Backend)); err != nil {
		return result{}, err
	}
	if err := s.config.Set(config.Ref, chosen); err != nil {
		return result{}, err
	}
	s.warnIfOverridden(config.Ref)
	return result{reference(ref), func(p *output.Printer) {
		p.Linef("Switched to %s, at %s.%s", s.args[0], short(ref.Hash), note)
	}}, nil
}
