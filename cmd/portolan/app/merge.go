package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
)

func mergeFlags() []cli.Flag {
	return []cli.Flag{
		stringFlag("into", "change `BRANCH` (default: the one in use)"),
		stringFlag("message", "describe the commit and its versions with `TEXT`", "m"),
		stringFlag("behavior", "at a conflict, `DO`: normal fails, force takes the source's side, drop keeps the target's"),
		allowFlag(),
		skipGatesFlag(),
		dryRunFlag(),
	}
}

func mergeCommand() *command {
	return &command{
		name: "merge", args: "SOURCE", summary: "Bring a branch's changes into another, in one commit",
		details: "Changes to different assets merge. So do those to different features of an incremental\n" +
			"collection with a key. At a conflict nothing changes.\n" +
			"On main each collection gets its real number, and STAC and the remote follow.\n" +
			"BRANCH@HASH, as 'portolan diff main BRANCH' prints it, is refused if the branch has moved since.",
		example: "portolan merge dev --into main --dry-run\nportolan merge dev@3f9c1a7be042 --into main",
		flags:   mergeFlags(),
		run: func(s *session) (result, error) {
			return replay(s, backend.Merger.Merge, s.args[0], "Merged", "Would merge")
		},
	}
}

func cherryPickCommand() *command {
	return &command{
		name: "cherry-pick", args: "HASH...", summary: "Make commits of one branch again on another",
		details: "Give them oldest first. Each becomes a commit of its own, and either all are made or none.",
		example: "portolan cherry-pick 3f9c1a7be042 --into main", flags: mergeFlags(),
		run: func(s *session) (result, error) {
			return replay(s, backend.Merger.CherryPick, s.args, "Picked", "Would pick")
		},
	}
}

func revertCommand() *command {
	return &command{
		name: "revert", args: "HASH", summary: "Undo a commit, with a new one",
		details: "A collection that has not changed since goes back to its earlier version, and the later one is\n" +
			"withdrawn. One that has changed gets a new version without that commit's changes.",
		example: `portolan revert main -m "The new roads are offset by 40 m"`, flags: mergeFlags(),
		run: func(s *session) (result, error) {
			return replay(s, backend.Merger.Revert, s.args[0], "Reverted", "Would revert")
		},
	}
}

type mergeData struct {
	Applied   bool            `json:"applied"`
	Hash      string          `json:"hash"`
	Into      string          `json:"into"`
	Keys      []string        `json:"keys"`
	Versions  []mergedVersion `json:"versions"`
	Conflicts []mergeConflict `json:"conflicts"`
	DryRun    bool            `json:"dry_run"`
}

type mergedVersion struct {
	Collection backend.CollectionID `json:"collection"`
	Version    *string              `json:"version"` // null if the collection is gone
}

type mergeConflict struct {
	Collection *string  `json:"collection"`
	Asset      *string  `json:"asset"`
	Type       string   `json:"type"`
	Key        *string  `json:"key"` // a feature's, or else that of the table, the view or the namespace
	Columns    []string `json:"columns"`
	Message    string   `json:"message"`

	// These have each side's values in those columns. They are null for one that removed the feature.
	Source map[string]json.RawMessage `json:"source"`
	Target map[string]json.RawMessage `json:"target"`
}

func newConflicts(conflicts []backend.MergeConflict) []mergeConflict {
	shown := []mergeConflict{}
	for _, c := range conflicts {
		f := cmp.Or(c.Feature, &backend.FeatureConflict{Key: c.Key})
		shown = append(shown, mergeConflict{
			Collection: orNull(string(c.Collection)), Asset: orNull(c.Asset), Type: c.Type, Message: c.Message,
			Key: orNull(f.Key), Columns: orEmpty(f.Columns), Source: f.Source, Target: f.Target,
		})
	}
	return shown
}

func (s *session) mergeOptions() (opts backend.MergeOptions, err error) {
	opts = backend.MergeOptions{
		Into: s.flags.String("into"), Message: s.flags.String("message"),
		DryRun: s.flags.Bool("dry-run"), SkipGates: s.flags.Bool("skip-gates"),
	}
	if slices.Contains(s.args, "") || (s.flags.IsSet("into") && opts.Into == "") {
		return opts, s.usagef("a branch's name or a commit's hash is empty")
	}
	opts.Behavior, err = s.behavior()
	if err != nil {
		return opts, err
	}
	opts.Allow, err = s.allowed()
	return opts, err
}

// replay calls one of the three methods of a Merger with its source. did and would are the verbs for the result.
func replay[T any](
	s *session, method func(backend.Merger, context.Context, T, backend.MergeOptions) (backend.MergeResult, error),
	source T, did, would string,
) (result, error) {
	opts, err := s.mergeOptions()
	if err != nil {
		return result{}, err
	}
	merger, err := opened[backend.Merger](s)
	if err != nil {
		return result{}, err
	}
	r, err := method(merger, s.ctx, source, opts)
	if !stands(err) && len(r.Conflicts) == 0 {
		return result{}, err
	}
	conflicts := newConflicts(r.Conflicts)
	data := mergeData{r.Applied, r.Hash, r.Into, orEmpty(r.Keys), []mergedVersion{}, conflicts, opts.DryRun}
	t := output.NewTable()
	for _, v := range r.Versions {
		data.Versions = append(data.Versions, mergedVersion{v.Collection, orNull(v.Version)})
		t.Add(output.Plain, "", string(v.Collection), cmp.Or(v.Version, "is gone"))
	}
	for _, c := range r.Conflicts {
		t.Add(output.Bold, "conflict:", c.Message)
	}
	hasSides := func(c backend.MergeConflict) bool { return c.Asset != "" || c.Type == "VALUE_DIFFERS" }
	if slices.ContainsFunc(r.Conflicts, hasSides) {
		err = fmt.Errorf("%w; --behavior force makes the change anyway, and --behavior drop keeps what %s has", err, r.Into)
	}
	return result{data, func(p *output.Printer) {
		what := words.Few(s.args)
		switch {
		case len(r.Conflicts) > 0:
		case r.Applied && len(r.Keys) == 0:
			p.Linef("%s %s, which changes nothing; %s is now at %s.", did, what, r.Into, short(r.Hash))
		case r.Applied:
			p.Linef("%s %s; %s is now at %s.", did, what, r.Into, short(r.Hash))
		case opts.DryRun && len(r.Keys) > 0:
			p.Linef("%s %s, changing %s on %s.", would, what, words.Few(r.Keys), r.Into)
		default:
			p.Linef("Nothing to do: %s would change nothing on %s.", what, r.Into)
		}
		p.Table(t)
	}}, err
}
