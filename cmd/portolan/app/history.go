package app

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/collection/history"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/featurekey"
)

func historyCommand() *command {
	return &command{
		name: "history", args: "COLLECTION KEY...", summary: "Show who changed one feature, when and why",
		details: "KEY is the feature's value of the collection's key. For a key of several columns, give a value\n" +
			"for each, as separate arguments or with commas. The oldest change comes first.",
		example: "portolan history parcels 10442\nportolan history parcels --key section,lot B,17\n" +
			"portolan history parcels 10442 --from https://data.example.org/city",
		flags: []cli.Flag{
			listFlag("key", "find the feature by `COLUMN`, or several, and not by the usual key"),
			fromFlag(),
		},
		run: runHistory,
	}
}

func runHistory(s *session) (result, error) {
	id := collectionOf(s.args[0])
	if err := s.openRows(id); err != nil {
		return result{}, err
	}
	key, err := s.workspace.Config.Key(id)
	if err != nil {
		return result{}, err
	}
	if s.flags.IsSet("key") {
		key = s.key()
	}
	if len(key) == 0 && s.remote != nil {
		return result{}, fault.Errorf(backend.ErrInvalid, "%s has no key, which says what a feature is; add --key COLUMN", id)
	}
	values := s.args[1:]
	if len(key) > 0 && len(values) > 1 && len(values) != len(key) {
		return result{}, s.usagef("history follows one feature, whose key is %s", strings.Join(key, ", "))
	}
	changes, err := history.Of(s.ctx, s.workspace, id, key, featurekey.Text(values))
	if err != nil {
		return result{}, err
	}
	data := struct {
		Collection backend.CollectionID `json:"collection"`
		Key        []string             `json:"key"`
		Changes    []history.Change     `json:"changes"`
	}{id, key, changes}
	return result{data, func(p *output.Printer) {
		t := output.NewTable("VERSION", "WHEN (UTC)", "AUTHOR", "CHANGE", "MESSAGE AND VALUES")
		for _, c := range changes {
			addChange(t, c)
		}
		p.Table(t)
	}}, nil
}

func addChange(t *output.Table, c history.Change) {
	style, version := output.Bold, cmp.Or(c.Version, "none")
	if c.Rollback {
		version = "back to " + version
	} else if c.Withdrawn {
		style, version = output.Faint, version+" (withdrawn)"
	}
	t.Add(style, version, showTime(c.Created), cmp.Or(c.Author, "-"), string(c.Kind), output.Clip(c.Message, 100))
	detail := func(text string) { t.Add(output.Plain, "", "", "", "", "  "+text) }
	if len(c.Unread) > 0 {
		span := slices.Compact([]string{c.Unread[0], c.Unread[len(c.Unread)-1]})
		detail("(or in " + strings.Join(span, " to ") + ", which can no longer be read)")
	}
	for _, name := range c.Columns {
		detail(name + ": " + showDifference(c.Before[name], c.After[name]))
	}
	if c.Kind == featurediff.Changed {
		return
	}
	values := c.After
	if c.Kind == featurediff.Removed {
		values = c.Before
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if string(values[name]) != "null" {
			detail(name + ": " + output.Clip(string(values[name]), 2*valueWidth))
		}
	}
}

// valueWidth is how much of a long value is shown.
const valueWidth = 48

// showDifference shows two values, and of long ones the part where they start to differ.
func showDifference(before, after json.RawMessage) string {
	was, is := []rune(cmp.Or(string(before), "(no column)")), []rune(cmp.Or(string(after), "(no column)"))
	same := 0
	for same < min(len(was), len(is)) && was[same] == is[same] {
		same++
	}
	skipped, dots := 0, ""
	if same > valueWidth/2 && max(len(was), len(is)) > valueWidth {
		skipped, dots = same-valueWidth/2, "..."
	}
	show := func(value []rune) string { return output.Clip(dots+string(value[skipped:]), valueWidth) }
	return show(was) + " -> " + show(is)
}
