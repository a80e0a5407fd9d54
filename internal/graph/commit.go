package graph

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"portolan/internal/base/limits"
)

// Origin is the head of a branch that has no commits. It is not a commit, but it
// reads as one with no keys.
var Origin = hashOf([]byte("empty"))

// Meta is what a commit's maker says of it.
type Meta struct {
	Message     string              `json:"message"`
	Authors     []string            `json:"authors,omitempty"`
	SignedOffBy []string            `json:"signed_off_by,omitempty"`
	AuthorTime  time.Time           `json:"author_time,omitzero"`
	Committer   string              `json:"committer,omitempty"`
	Properties  map[string][]string `json:"properties,omitempty"`
}

// Commit is one state of all keys. Its hash is that of its JSON.
type Commit struct {
	Hash Hash `json:"-"`
	Meta
	// Time is later than that of the parents, whatever the clocks say.
	Time   time.Time `json:"time"`
	Parent Hash      `json:"parent"`
	// Merged is the second parent of a merge.
	Merged Hash `json:"merged,omitempty"`
	Root   Hash `json:"root,omitempty"`
	// Imported is the commit's hash on the server that it was imported from, if it was.
	Imported Hash `json:"imported,omitempty"`

	// These let a search skip commits, so that it takes logarithmic time.
	// Height counts the commits along first parents.
	Height int `json:"height"`
	// Generation counts them along the longest path.
	Generation int `json:"generation"`
	// Run counts the commits since a merge.
	Run int `json:"run"`
	// Jump is an ancestor along first parents.
	Jump Hash `json:"jump"`
}

// Parents returns the first parent, and the second if there is one.
func (c *Commit) Parents() []Hash {
	if c.Merged != "" {
		return []Hash{c.Parent, c.Merged}
	}
	return []Hash{c.Parent}
}

// Commit returns a commit, which must not be changed.
func (v *View) Commit(ctx context.Context, h Hash) (*Commit, error) {
	if h == Origin {
		return &Commit{Hash: Origin, Parent: Origin, Jump: Origin}, nil
	}
	cached, _ := v.cache.Get(h)
	if c, ok := cached.(*Commit); ok {
		return c, nil
	}
	return v.stored(ctx, h)
}

// stored goes past the cache, which may hold a commit that has been collected.
func (v *View) stored(ctx context.Context, h Hash) (*Commit, error) {
	if h == Origin {
		return v.Commit(ctx, h)
	}
	data, err := v.getByHash(ctx, commitPrefix+string(h))
	switch {
	case err != nil:
		return nil, err
	case data == nil:
		return nil, Errorf(RefNotFound, "commit %.64s was not found; 'portolan log' lists a branch's commits", h)
	case hashOf(data) != h:
		return nil, v.damaged(commitPrefix + string(h))
	}
	c := &Commit{Hash: h}
	if err := v.decode(commitPrefix+string(h), data, c); err != nil {
		return nil, err
	}
	v.rememberCommit(c, len(data))
	return c, nil
}

func (v *View) rememberCommit(c *Commit, size int) {
	if size <= largestCached {
		v.cache.Add(c.Hash, c)
	}
}

// now returns the time as precisely as it is stored.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// link fills in what a commit has from its parents, and stores it.
func (t *Tx) link(ctx context.Context, parent, c *Commit) error {
	c.Parent, c.Jump = parent.Hash, parent.Hash
	c.Height, c.Generation, c.Run = parent.Height+1, parent.Generation+1, parent.Run+1
	latest := parent.Time
	if c.Merged != "" {
		second, err := t.stored(ctx, c.Merged)
		if err != nil {
			return err
		}
		c.Generation = max(c.Generation, second.Generation+1)
		c.Run = 0
		if second.Time.After(latest) {
			latest = second.Time
		}
	}
	if !c.Time.After(latest) {
		c.Time = latest.Add(time.Microsecond)
	}
	if c.AuthorTime.IsZero() {
		c.AuthorTime = c.Time
	}
	// Two jumps of equal length in a row make one, as in a skew-binary number.
	jump := jumpHeight(parent.Height)
	if parent.Height-jump == jump-jumpHeight(jump) {
		over, err := t.Commit(ctx, parent.Jump)
		if err != nil {
			return err
		}
		c.Jump = over.Jump
	}
	data, err := json.Marshal(c)
	if err != nil {
		return Invalidf("the commit cannot be stored: %v", err)
	}
	if len(data) > limits.CommitBytes {
		return Invalidf(
			"the commit's message, authors and properties take %d bytes, and the limit is %d; shorten them",
			len(data), limits.CommitBytes)
	}
	c.Hash = hashOf(data)
	t.set(commitPrefix+string(c.Hash), data)
	t.rememberCommit(c, len(data))
	return nil
}

// Log yields a commit and its ancestors along first parents, newest first.
func (v *View) Log(ctx context.Context, from Hash) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		for at := from; at != Origin; {
			c, err := v.Commit(ctx, at)
			if !yield(c, err) || err != nil {
				return
			}
			at = c.Parent
		}
	}
}

// Hashes returns every stored commit whose hash starts with prefix.
func (v *View) Hashes(ctx context.Context, prefix string) (hashes []Hash, err error) {
	found, err := v.scan(ctx, commitPrefix, prefix)
	for name := range found {
		hashes = append(hashes, Hash(name))
	}
	return hashes, err
}

// Forget deletes a commit that nothing reaches, so that no ref can name it again.
func (t *Tx) Forget(h Hash) {
	t.set(commitPrefix+string(h), nil)
	t.cache.Remove(h)
}

// Require fails if a commit has been forgotten.
func (t *Tx) Require(ctx context.Context, h Hash) error {
	_, err := t.stored(ctx, h)
	return err
}
