package gc

import (
	"context"
	"maps"
	"slices"
	"time"

	"portolan/internal/collection/expire"
	"portolan/internal/collection/sweep"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// This file applies the setting retention to the tables and views that engines keep beside the collections.

// forgottenNote has the last state of each table on the branches that were forgotten, until its files are freed.
const forgottenNote = "forgotten"

// lastState is an entry of that note, whose key is the table's content ID and folder.
type lastState struct {
	Name string    `json:"name"`
	File string    `json:"file"`
	Time time.Time `json:"time"`
}

// engines is the part of a collector that deals with engines' tables.
type engines struct {
	plan      *expire.Plan
	forgotten map[string]lastState

	collections map[string]bool     // These are the folders that are left to the collections.
	older       map[graph.Hash]bool // These commits were made before the files were listed.
	kept        map[expire.Rule]*keptByRule
	earlier     map[string][]graph.Change // These changes have put each metadata file in place of another.
	indexed     map[graph.Hash]bool
	imported    map[string]bool // These metadata files are another server's.
	started     time.Time
}

func newEngines(r *repo.Repo, s *sweep.Sweep) (engines, error) {
	plan, err := expire.New(r.Main, s, r.Warehouse())
	return engines{
		plan: plan, collections: map[string]bool{}, older: map[graph.Hash]bool{}, kept: map[expire.Rule]*keptByRule{},
		earlier: map[string][]graph.Change{}, indexed: map[graph.Hash]bool{}, imported: map[string]bool{},
		started: time.Now(),
	}, err
}

// keptByRule is what the refs that have one rule have kept so far.
type keptByRule struct {
	first   graph.Hash // This head was kept whole, and of the others only what differs.
	commits map[graph.Hash]bool
	heads   map[graph.Hash]bool
}

// isEngines reports whether a content is a table or a view that the policy is for.
func (c *collector) isEngines(content *graph.Content) bool {
	return (content.Is(graph.Table) || content.Is(graph.SQLView)) && !c.amongCollections(content)
}

func (c *collector) stateOf(key graph.Key, content *graph.Content) expire.State {
	return expire.State{Name: key.String(), File: c.Absolute(content.Metadata)}
}

// states returns every state of the engines' tables that may still have files, but for those that were imported.
func (c *collector) states() (states []expire.State) {
	// A table that was renamed is reported by its newest name.
	newestFirst := func(a, b graph.Hash) int { return c.commits[b].Time.Compare(c.commits[a].Time) }
	for _, h := range slices.SortedFunc(maps.Keys(c.commits), newestFirst) {
		for _, change := range c.commits[h].changes {
			if c.isEngines(change.To) && c.commits[h].Imported == "" {
				states = append(states, c.stateOf(change.Key, change.To))
			}
		}
	}
	for _, last := range c.forgotten {
		states = append(states, expire.State{Name: last.Name, File: c.Absolute(last.File)})
	}
	return states
}

func (c *collector) checkPolicy(ctx context.Context) error {
	refs, err := c.Graph.Refs(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	return c.plan.CheckRefs(names...)
}

func (c *collector) listEngines(ctx context.Context) (err error) {
	c.plan.Earlier, err = c.Expired(ctx)
	if err != nil {
		return err
	}
	if err := c.Graph.Note(ctx, forgottenNote, &c.forgotten); err != nil {
		return err
	}
	for folder := range c.collections {
		c.plan.Spare(c.Absolute(folder))
	}
	if err := c.spareBorrowed(ctx, &c.Graph.View); err != nil {
		return err
	}
	for h := range c.commits {
		c.older[h] = true
	}
	for _, s := range c.states() {
		if err := c.plan.List(ctx, s.File); err != nil {
			return err
		}
	}
	return nil
}

// spareBorrowed keeps the sweep out of the folders that another server may use.
func (c *collector) spareBorrowed(ctx context.Context, v *graph.View) error {
	folders, err := c.Borrowed(ctx, v)
	for _, folder := range folders {
		c.plan.Spare(folder)
		c.sweep.Avoid(folder)
	}
	return err
}

// noteForgotten remembers the tables of the commits that no ref reaches, since nothing else will name their folders.
func (c *collector) noteForgotten(ctx context.Context, tx *graph.Tx) error {
	all := map[string]lastState{}
	if err := tx.Note(ctx, forgottenNote, &all); err != nil {
		return err
	}
	for h, commit := range c.commits {
		for _, change := range commit.changes {
			if c.reached[h] || commit.Imported != "" || !c.isEngines(change.To) {
				continue
			}
			table := change.To.ID + " " + expire.Folder(change.To.Metadata)
			if commit.Time.After(all[table].Time) {
				all[table] = lastState{change.Key.String(), change.To.Metadata, commit.Time}
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	return tx.SetNote(forgottenNote, all)
}

// expire keeps what each ref's rule says, and marks the rest as expired. Most of the reading is done
// first. The transaction then adds what refs have gained meanwhile, and after it none can gain what is marked.
func (c *collector) expire(ctx context.Context) error {
	if err := c.keepRefs(ctx, &c.Graph.View); err != nil {
		return err
	}
	if err := c.plan.Settle(ctx, c.states()); err != nil {
		return err
	}
	marks := c.plan.Conclude()
	if c.dryRun || len(marks) == 0 {
		return nil
	}
	if err := c.catchUp(ctx, &c.Graph.View); err != nil {
		return err
	}
	return c.Update(ctx, func(tx *graph.Tx) error {
		if err := c.catchUp(ctx, &tx.View); err != nil {
			return err
		}
		for folder, added := range c.plan.Conclude() {
			if err := c.MarkExpired(ctx, tx, folder, added, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *collector) catchUp(ctx context.Context, v *graph.View) error {
	if err := c.mark(ctx, v); err != nil {
		return err
	}
	return c.keepRefs(ctx, v)
}

// tidyEngines follows the sweep. It drops from the notes what they no longer need to say.
func (c *collector) tidyEngines(ctx context.Context) error {
	isFreed := c.plan.Tidy()
	spent := c.plan.Spent()
	maps.DeleteFunc(c.forgotten, func(_ string, last lastState) bool { return !isFreed(c.Absolute(last.File)) })
	if len(spent) == 0 && len(c.forgotten) == 0 {
		return nil
	}
	return c.Update(ctx, func(tx *graph.Tx) error {
		for folder, marks := range spent {
			if err := c.MarkExpired(ctx, tx, folder, nil, marks); err != nil {
				return err
			}
		}
		all := map[string]lastState{}
		if err := tx.Note(ctx, forgottenNote, &all); err != nil {
			return err
		}
		maps.DeleteFunc(all, func(table string, last lastState) bool { return c.forgotten[table].File == last.File })
		return tx.SetNote(forgottenNote, all)
	})
}
