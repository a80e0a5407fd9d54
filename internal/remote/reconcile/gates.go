package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/remote/threeway"
)

// sharedGates is the catalog's gates, or a collection's with its key and columns, on a remote.
//
// Every collection carries a copy of the catalog's, as of its last upload. Changed tells
// the newest copy, and a rule that was removed from one that has yet to arrive.
type sharedGates struct {
	Changed time.Time                  `json:"changed"`
	Rules   map[string]json.RawMessage `json:"rules"`
}

func share(rules config.Declared, changed time.Time) sharedGates {
	if changed.IsZero() {
		return sharedGates{}
	}
	shared := sharedGates{changed, map[string]json.RawMessage{}}
	for name, value := range rules {
		shared.Rules[name] = json.RawMessage(value)
	}
	return shared
}

// gateSides is one set of gates as the config has it, as the remote has it, and as it
// was when last uploaded or taken in.
type gateSides struct {
	scope              backend.CollectionID // It is empty for the catalog's own gates.
	ours, theirs, seen config.Declared
	theirsAt, seenAt   time.Time
	refused            error // It says why the remote's cannot be used.
}

func (r Sides) gateSides(scope backend.CollectionID, theirs sharedGates) (g *gateSides, err error) {
	g = &gateSides{scope: scope, theirsAt: theirs.Changed}
	g.theirs, g.refused = config.ParseDeclared(scope, theirs.Rules)
	var seen sharedGates
	if err := readState(GatesFile(r.Config.Root, scope), &seen); err != nil {
		return nil, err
	}
	g.seen, _ = config.ParseDeclared(scope, seen.Rules) // If these are lost, every difference is a conflict.
	g.seenAt = seen.Changed
	g.ours, err = r.Config.Declared(scope)
	return g, err
}

// GatesFile returns the file that has a scope's gates as they were last uploaded or taken in.
func GatesFile(root string, scope backend.CollectionID) string {
	return filepath.Join(root, layout.Derived, "gates."+digest.Bytes([]byte(scope))[:16]+".json")
}

func (r Sides) rememberGates(scope backend.CollectionID, shared sharedGates) error {
	if shared.Changed.IsZero() {
		return nil
	}
	return writeState(GatesFile(r.Config.Root, scope), shared)
}

func (g *gateSides) name() string {
	if g.scope == "" {
		return "the catalog's set of gates and downloads"
	}
	return fmt.Sprintf("a declared column, the downloads, the key or a gate of %s", g.scope)
}

// incoming returns the rules to take from the remote, and the names of those that clash.
func (g *gateSides) incoming(behavior backend.Behavior) (changes config.Declared, clashes []string) {
	if !g.theirsAt.After(g.seenAt) || g.refused != nil {
		return nil, nil
	}
	return threeway.Changes(g.seen, g.ours, g.theirs, behavior)
}

// outgoing returns what to upload. A change is dated after all that it follows,
// whatever the clock says.
func (g *gateSides) outgoing() sharedGates {
	switch {
	case maps.Equal(g.ours, g.theirs) && !g.theirsAt.Before(g.seenAt):
		return share(g.ours, g.theirsAt)
	case maps.Equal(g.ours, g.seen) && !g.theirsAt.After(g.seenAt):
		return share(g.ours, g.seenAt)
	}
	times := []time.Time{time.Now(), g.seenAt.Add(time.Microsecond), g.theirsAt.Add(time.Microsecond)}
	return share(g.ours, slices.MaxFunc(times, time.Time.Compare).UTC())
}

// GateChanges is what colleagues have changed of the catalog's gates, and of a collection's.
type GateChanges []gateChange

type gateChange struct {
	*gateSides
	remote Sides
	rules  config.Declared // An empty value removes one.
}

// IncomingGates returns what colleagues have changed of the gates and the key of a collection.
// If this catalog has changed one of those too, behavior settles that, or it returns an ErrConflict.
func (r Sides) IncomingGates(ctx context.Context, id backend.CollectionID, behavior backend.Behavior,
) (GateChanges, error) {
	theirs, err := r.theirSettings(ctx, id)
	if err != nil || theirs == nil {
		return nil, err
	}
	return r.gateChanges(id, theirs, behavior)
}

func (r Sides) gateChanges(id backend.CollectionID, theirs *settings, behavior backend.Behavior,
) (all GateChanges, err error) {
	for _, scope := range []backend.CollectionID{"", id} {
		g, err := r.gateSides(scope, *theirs.gatesOf(scope))
		if err != nil {
			return nil, err
		}
		if g.refused != nil {
			return nil, fault.Errorf(backend.ErrInvalid, "the remote's %s cannot be used (%w); upgrade portolan, or "+
				"replace it with 'portolan sync --force'", id.Href(settingsKey), g.refused)
		}
		changes, clashes := g.incoming(behavior)
		if len(clashes) > 0 {
			return nil, fault.Errorf(backend.ErrConflict, "%s (%s) was changed both here and from another catalog; %s",
				g.name(), strings.Join(clashes, ", "), settleAdvice)
		}
		// A change counts even if this catalog has made the same.
		if g.theirsAt.After(g.seenAt) && !maps.Equal(g.theirs, g.seen) {
			all = append(all, gateChange{g, r, changes})
		}
	}
	return all, nil
}

// Take makes the changes in the catalog's config.
func (all GateChanges) Take() error {
	if len(all) == 0 {
		return nil
	}
	if err := writeState(all[0].remote.takenFile(), true); err != nil {
		return err
	}
	return all.apply()
}

func (all GateChanges) apply() error {
	for _, c := range all {
		if len(c.rules) > 0 {
			if err := c.remote.Config.Declare(c.scope, c.rules); err != nil {
				return err
			}
			c.remote.Warn(c.name() + " was changed from another catalog, and this one now has that change")
		}
		if err := c.remote.rememberGates(c.scope, share(c.theirs, c.theirsAt)); err != nil {
			return err
		}
	}
	return nil
}

// Preview returns the settings as Take would leave them. It writes a copy of them in the folder dir.
func (all GateChanges) Preview(dir string) (*config.Config, error) {
	data, err := os.ReadFile(filepath.Join(all[0].remote.Config.Root, layout.Config))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := durable.Replace(filepath.Join(dir, layout.Config), data); err != nil {
		return nil, err
	}
	preview, err := config.Load(dir, nil)
	if err != nil {
		return nil, err
	}
	for _, c := range all {
		if err := preview.Declare(c.scope, c.rules); err != nil {
			return nil, err
		}
	}
	return preview, nil
}

func (r Sides) takenFile() string { return filepath.Join(r.StateDir(), "gates-taken.json") }

// HasTakenGates reports whether a colleague has ever set gates for this catalog through the
// remote. If none has, the catalog's versions have passed all the gates that they were meant to.
func (r Sides) HasTakenGates() bool {
	_, err := os.Stat(r.takenFile())
	return !errors.Is(err, fs.ErrNotExist)
}
