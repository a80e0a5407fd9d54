package gc

import (
	"context"

	"portolan/backend"
	"portolan/internal/collection/expire"
	"portolan/internal/graph"
)

// This file finds the states of engines' tables that each ref keeps.

func (c *collector) keepRefs(ctx context.Context, v *graph.View) error {
	if err := c.spareBorrowed(ctx, v); err != nil {
		return err
	}
	if err := c.index(ctx); err != nil {
		return err
	}
	for _, ref := range c.heads {
		if err := c.keepRef(ctx, v, ref.Hash, c.plan.Rule(ref.Name)); err != nil {
			return err
		}
	}
	for _, former := range c.former { // A reset can then still be undone.
		if err := c.keepRef(ctx, v, former, c.plan.Rule(backend.DefaultBranch)); err != nil {
			return err
		}
	}
	return nil
}

// index takes in the commits that have been reached since it was last called. Those that are newer
// than the listing are kept, because the listing may lack their files.
func (c *collector) index(ctx context.Context) error {
	var fresh []graph.Change
	for h := range c.reached {
		if c.indexed[h] {
			continue
		}
		c.indexed[h] = true
		for _, change := range c.commits[h].changes {
			switch {
			case change.To.Is(graph.Function) && change.To.Metadata != "":
				c.sweep.Keep(c.Absolute(change.To.Metadata))
				continue
			case !c.isEngines(change.To):
				continue
			case c.commits[h].Imported != "":
				c.imported[change.To.Metadata] = true
			case !c.older[h]:
				fresh = append(fresh, change)
			}
			if c.isEngines(change.From) {
				c.earlier[change.To.Metadata] = append(c.earlier[change.To.Metadata], change)
			}
		}
	}
	for _, change := range fresh {
		if err := c.keepPast(ctx, change.Key, change.To, expire.Rule{Since: c.started}); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) keepRef(ctx context.Context, v *graph.View, head graph.Hash, rule expire.Rule) error {
	if c.kept[rule] == nil {
		c.kept[rule] = &keptByRule{graph.Origin, map[graph.Hash]bool{graph.Origin: true}, map[graph.Hash]bool{}}
	}
	done := c.kept[rule]
	if done.heads[head] {
		return nil
	}
	for change, err := range v.Diff(ctx, done.first, head, "") {
		if err != nil {
			return err
		}
		if err := c.keepHead(ctx, change.Key, change.To, rule); err != nil {
			return err
		}
	}
	done.heads[head] = true
	if done.first == graph.Origin {
		done.first = head
	}
	return c.keepRecent(ctx, head, rule, done.commits)
}

// keepHead keeps a table as a ref has it, and as many of its earlier states as the rule counts.
func (c *collector) keepHead(ctx context.Context, key graph.Key, content *graph.Content, rule expire.Rule) error {
	if !c.isEngines(content) || c.imported[content.Metadata] {
		return nil
	}
	if err := c.plan.KeepHead(ctx, c.stateOf(key, content), rule); err != nil {
		return err
	}
	seen := map[string]bool{content.Metadata: true}
	files := []string{content.Metadata}
	for n := 1; n < rule.Count && len(files) > 0; n++ {
		var before []string
		for _, file := range files {
			for _, change := range c.earlier[file] {
				if !seen[change.From.Metadata] {
					seen[change.From.Metadata] = true
					before = append(before, change.From.Metadata)
				}
				if err := c.keepPast(ctx, change.Key, change.From, rule); err != nil {
					return err
				}
			}
		}
		files = before
	}
	return nil
}

// keepRecent keeps what the commits below a head have put or replaced since the rule's time.
func (c *collector) keepRecent(ctx context.Context, head graph.Hash, rule expire.Rule, seen map[graph.Hash]bool) error {
	for stack := []graph.Hash{head}; len(stack) > 0; {
		h := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[h] || c.commits[h].Time.Before(rule.Since) {
			continue
		}
		seen[h] = true
		stack = append(stack, c.commits[h].Parents()...)
		for _, change := range c.commits[h].changes {
			for _, content := range []*graph.Content{change.To, change.From} {
				if err := c.keepPast(ctx, change.Key, content, rule); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *collector) keepPast(ctx context.Context, key graph.Key, content *graph.Content, rule expire.Rule) error {
	if !c.isEngines(content) || c.imported[content.Metadata] {
		return nil
	}
	return c.plan.KeepPast(ctx, c.stateOf(key, content), rule)
}
