package graph

import "context"

// A note is a JSON value that changes in a transaction, and belongs to no commit.

// Note reads a note, and leaves into alone if there is none.
func (v *View) Note(ctx context.Context, name string, into any) error {
	_, err := v.read(ctx, notePrefix+name, into)
	return err
}

// Notes returns the notes whose names start with prefix, by the rest of the name.
func Notes[T any](ctx context.Context, v *View, prefix string) (map[string]*T, error) {
	stored, err := v.scan(ctx, notePrefix+prefix, "")
	notes := make(map[string]*T, len(stored))
	for name, data := range stored {
		notes[name] = new(T)
		if err := v.decode(notePrefix+prefix+name, data, notes[name]); err != nil {
			return nil, err
		}
	}
	return notes, err
}

// SetNote stores a value as JSON.
func (t *Tx) SetNote(name string, value any) error { return t.write(notePrefix+name, value) }

// DeleteNote removes a note, if there is one.
func (t *Tx) DeleteNote(name string) { t.set(notePrefix+name, nil) }

// EditNote stores what edit makes of a note. edit is given the zero value if there is none.
func EditNote[T any](ctx context.Context, tx *Tx, name string, edit func(T) T) error {
	var note T
	if err := tx.Note(ctx, name, &note); err != nil {
		return err
	}
	return tx.SetNote(name, edit(note))
}
