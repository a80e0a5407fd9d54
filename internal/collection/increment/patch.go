package increment

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
)

// edit is one row of a file of changes.
type edit struct {
	row     int64
	kind    featurediff.Kind
	values  []canon.Value
	changed []bool // A changed feature takes the values of these columns.
	done    bool
}

// patch is a file of changes, and the asset that it applies to.
type patch struct {
	path   string
	fields []columns.Field // These are the asset's visible columns, and then the file's new ones.
	known  int             // So many of them are the asset's.
	given  []bool          // The file has these.
	key    []int           // These are the places of the key's columns.

	edits     []*edit
	keyCounts map[string]int // This counts the asset's rows that have each of the edits' keys.
	byKey     map[string]*edit
	byContent map[string][]*edit
}

func (p *patch) errorf(format string, args ...any) error {
	return fault.Errorf(backend.ErrInvalid, "%s: %s", p.path, fmt.Sprintf(format, args...))
}

// read takes in the edits, and works out the columns that the asset will have.
func (p *patch) read(ctx context.Context, changes dataset.File, shape []columns.Field, key []string) (err error) {
	var names rows.Names
	for _, f := range featurediff.Visible(shape) {
		names.Reserve(f.Name)
		p.known++
	}
	kind, listed := names.Take("change"), names.Take("changed_columns")
	if columns.Find(changes.Fields, kind) == nil {
		return p.errorf("it has no column %q to say whether a feature is added, changed or removed; "+
			"write it with 'portolan diff --output', or publish it as a whole export", kind)
	}
	given := slices.DeleteFunc(featurediff.Visible(changes.Fields), func(f columns.Field) bool {
		return f.Name == kind || f.Name == listed
	})
	p.fields, err = columns.Union([]columns.Source{
		{Asset: "the collection", Fields: featurediff.Visible(shape)}, {Asset: p.path, Fields: given},
	})
	if err != nil {
		return err
	}
	for _, f := range p.fields {
		p.given = append(p.given, columns.Find(given, f.Name) != nil)
	}
	for _, name := range key {
		if columns.Find(given, name) == nil {
			return p.errorf("it lacks the key column %q; write it with that column", name)
		}
		p.key = append(p.key, slices.IndexFunc(p.fields, func(f columns.Field) bool { return f.Name == name }))
	}

	asText := []columns.Field{{Name: kind, Type: "string"}, {Name: listed, Type: "string"}}
	return canon.Read(ctx, changes, slices.Concat(asText, p.fields), func(row int64, values []canon.Value) error {
		if len(p.edits) >= limits.ChangedFeatures {
			return p.errorf("it has more than the limit of %d changes; publish a whole export", limits.ChangedFeatures)
		}
		e := &edit{row: row + 1, kind: featurediff.Kind(strings.ToLower(strings.TrimSpace(string(values[0]))))}
		for _, value := range values[len(asText):] {
			e.values = append(e.values, bytes.Clone(value))
		}
		p.edits = append(p.edits, e)
		return p.settle(e, values[1])
	})
}

// settle checks an edit's kind, and notes the columns that it changes. listed has their names as JSON,
// and if it is null they are all that the file has.
func (p *patch) settle(e *edit, listed canon.Value) error {
	if e.kind == featurediff.Added || e.kind == featurediff.Removed {
		return nil
	}
	if e.kind != featurediff.Changed {
		return p.errorf("a feature has the change %.40q; write added, changed or removed", e.kind)
	}
	if p.keyOf(e.values) == "" {
		return p.errorf("a feature is changed, but has no key to find it by; give the collection one with --key")
	}
	var names []string
	if len(listed) > 0 && json.Unmarshal(listed, &names) != nil {
		return p.errorf("the changed columns of %s are not a list; write them as [\"name\"]", p.label(e))
	}
	e.changed = make([]bool, len(p.fields))
	for i := range p.fields {
		e.changed[i] = p.given[i] && (len(listed) == 0 || i >= p.known)
	}
	for _, name := range names {
		at := slices.IndexFunc(p.fields, func(f columns.Field) bool { return f.Name == name })
		if at < 0 {
			return p.errorf("%s has the changed column %.80q, and there is no such column; the nearest are: %s",
				p.label(e), name, words.Nearest(name, columns.Names(p.fields)))
		}
		e.changed[at] = p.given[at]
	}
	return nil
}

// keyOf returns what stands for a row's key, or "" if it has none.
func (p *patch) keyOf(values []canon.Value) string {
	var key []byte
	for _, at := range p.key {
		if values[at] == nil {
			return ""
		}
		key = canon.Append(key, values[at])
	}
	return string(key)
}

func (p *patch) contentOf(values []canon.Value) string {
	var content []byte
	for _, value := range values[:p.known] {
		content = canon.Append(content, value)
	}
	return string(content)
}

// label names an edit's feature in a message.
func (p *patch) label(e *edit) string {
	if p.keyOf(e.values) == "" {
		return fmt.Sprintf("the feature in row %d", e.row)
	}
	var parts []string
	for _, at := range p.key {
		parts = append(parts, canon.Text(e.values[at], &p.fields[at]))
	}
	return "feature " + strings.Join(parts, ", ")
}

// index decides how each edit finds its row: by its key if just one row has that, and else by its content.
func (p *patch) index(ctx context.Context, current []dataset.File, allowDuplicates bool) error {
	if err := p.countKeys(ctx, current); err != nil {
		return err
	}
	p.byKey, p.byContent = map[string]*edit{}, map[string][]*edit{}
	for _, e := range p.edits {
		key := p.keyOf(e.values)
		count := p.keyCounts[key]
		switch {
		case e.kind == featurediff.Added:
		case count == 1 && p.byKey[key] != nil:
			return p.errorf("%s is changed or removed twice; leave one of the two out", p.label(e))
		case count == 1:
			p.byKey[key] = e
		case e.kind == featurediff.Removed:
			content := p.contentOf(e.values)
			p.byContent[content] = append(p.byContent[content], e)
		default:
			return p.errorf("%s is changed, but the collection has %s with that key; publish a whole export",
				p.label(e), words.Count(count, "feature"))
		}
	}
	for _, e := range p.edits {
		key := p.keyOf(e.values)
		freed := p.byKey[key] != nil && p.byKey[key].kind == featurediff.Removed
		if e.kind == featurediff.Added && p.keyCounts[key] > 0 && !freed && !allowDuplicates {
			reason := fmt.Sprintf("%s adds %s, which the collection has already", p.path, p.label(e))
			return &backend.Refusal{Objections: []backend.Objection{{Guard: backend.GuardDuplicate, Reason: reason}}}
		}
	}
	return nil
}

func (p *patch) countKeys(ctx context.Context, current []dataset.File) error {
	p.keyCounts = map[string]int{}
	for _, e := range p.edits {
		p.keyCounts[p.keyOf(e.values)] = 0
	}
	delete(p.keyCounts, "")
	var fields []columns.Field
	for _, at := range p.key {
		fields = append(fields, p.fields[at])
	}
	row := make([]canon.Value, len(p.fields))
	for _, f := range current {
		err := canon.Read(ctx, f, fields, func(_ int64, values []canon.Value) error {
			for i, at := range p.key {
				row[at] = values[i]
			}
			key := p.keyOf(row)
			if count, wanted := p.keyCounts[key]; wanted {
				p.keyCounts[key] = count + 1
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// apply emits the asset's rows as the edits leave them.
func (p *patch) apply(ctx context.Context, current []dataset.File, emit func([]canon.Value) error) error {
	for _, f := range current {
		err := canon.Read(ctx, f, p.fields, func(_ int64, values []canon.Value) error {
			e := p.take(values)
			if e == nil {
				return emit(values)
			}
			if e.kind == featurediff.Removed {
				return nil
			}
			return emit(e.appliedTo(values))
		})
		if err != nil {
			return err
		}
	}
	for _, e := range p.edits {
		if e.kind == featurediff.Added {
			if err := emit(e.values); err != nil {
				return err
			}
		} else if !e.done {
			return p.errorf("%s is removed, but the collection does not have it; write the changes again, against "+
				"the current version", p.label(e))
		}
	}
	return nil
}

// take returns the edit of a row, or nil.
func (p *patch) take(values []canon.Value) *edit {
	e := p.byKey[p.keyOf(values)]
	if e == nil && len(p.byContent) > 0 {
		content := p.contentOf(values)
		if waiting := p.byContent[content]; len(waiting) > 0 {
			e, p.byContent[content] = waiting[0], waiting[1:]
		}
	}
	if e != nil {
		e.done = true
	}
	return e
}

func (e *edit) appliedTo(old []canon.Value) []canon.Value {
	values := slices.Clone(old)
	for i, changed := range e.changed {
		if changed {
			values[i] = e.values[i]
		}
	}
	return values
}
