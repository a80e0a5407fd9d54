package graph

import (
	"context"

	"github.com/google/uuid"

	"portolan/internal/base/limits"
)

// Action is what an operation does.
type Action string

// These are the actions of an operation.
const (
	Put       Action = "PUT"
	Delete    Action = "DELETE"
	Unchanged Action = "UNCHANGED"
)

// Operation is a part of a commit, as a client asks for it. A Put creates with no
// content ID, and updates with the current one. With the ID of a key that the same
// commit deletes, it renames.
type Operation struct {
	Action  Action
	Key     Key
	Content *Content // Only a Put has a content.
}

// Prepare turns operations into the changes that they make to the commit that their
// client has seen, and gives new contents their IDs.
func (v *View) Prepare(ctx context.Context, seen Hash, operations []Operation) ([]Change, error) {
	if len(operations) == 0 || len(operations) > limits.Operations {
		return nil, Invalidf("a commit has 1 to %d operations, and this one has %d",
			limits.Operations, len(operations))
	}
	var changes []Change
	var conflicts []Conflict
	positions, deleted := map[Key]int{}, map[string]*Content{}
	for _, op := range operations {
		if at, repeated := positions[op.Key]; repeated {
			c := &changes[at]
			putsNew := op.Action == Put && op.Content != nil && op.Content.ID == ""
			if putsNew && c.From != nil && c.To == nil {
				c.To = withNewID(op.Content)
				continue
			}
			return nil, Invalidf(
				"%s is in two operations; only a DELETE may be followed by a PUT, which has no content ID", op.Key)
		}
		current, err := v.Get(ctx, seen, op.Key)
		if err != nil {
			return nil, err
		}
		c := Change{Key: op.Key, From: current}
		switch {
		case op.Action == Put && op.Content != nil:
			c.To = op.Content
		case op.Action == Unchanged:
			c.To = current
		case op.Action != Delete:
			return nil, Invalidf("the operation on %s must be a PUT with a content, a DELETE or an UNCHANGED", op.Key)
		case current == nil:
			conflicts = append(conflicts, ConflictOf(KeyDoesNotExist, op.Key))
		default:
			deleted[current.ID] = current
		}
		positions[op.Key] = len(changes)
		changes = append(changes, c)
	}
	// IDs are checked last, because a rename may have its Put before its Delete.
	for _, op := range operations {
		c := &changes[positions[op.Key]]
		if op.Action == Put && c.To == op.Content {
			found, err := identify(c, deleted)
			if err != nil {
				return nil, err
			}
			conflicts = append(conflicts, found...)
		}
	}
	return changes, Refuse(conflicts)
}

func withNewID(c *Content) *Content {
	c = new(*c)
	c.ID = uuid.NewString()
	return c
}

// identify checks the content ID of a Put. A rename uses up its entry in deleted.
func identify(c *Change, deleted map[string]*Content) ([]Conflict, error) {
	was := c.From
	switch {
	case was == nil && c.To.ID == "":
		c.To = withNewID(c.To)
		return nil, nil
	case was == nil && deleted[c.To.ID] == nil:
		return nil, Invalidf(
			"%s is new, so it must have no content ID, unless the same commit deletes the key that has that ID", c.Key)
	case was == nil:
		was = deleted[c.To.ID]
		delete(deleted, c.To.ID)
	case c.To.ID != was.ID:
		return nil, Invalidf("%s exists, so an update must have its content ID, %s", c.Key, was.ID)
	}
	if was.Type != c.To.Type {
		return []Conflict{ConflictOf(PayloadDiffers, c.Key)}, nil
	}
	return nil, nil
}

// Seen returns a branch, after checking that a client's hash is in its history.
func (v *View) Seen(ctx context.Context, branch string, seen Hash) (Ref, error) {
	ref, err := v.Branch(ctx, branch)
	if err != nil || seen == "" {
		return ref, err
	}
	inHistory, err := v.precedes(ctx, seen, ref.Hash)
	if err == nil && !inHistory {
		err = Errorf(RefNotFound, "commit %s is not in the history of the %s; read its head again", seen, ref)
	}
	return ref, err
}
