package featuremerge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/review/canon"
	"portolan/internal/review/featurekey"
)

// group merges the rows that have one key.
type group struct {
	*join
	key   []byte
	order uint64
}

// mergeFeature merges a key that no side has twice.
func (g *group) mergeFeature(rows [sides]row) {
	for _, s := range []side{source, target} {
		if rows[base] == nil || rows[s] == nil || rows[s.other()] != nil {
			continue
		}
		// Only this side still has the feature.
		edited := g.editedColumns(rows, s)
		if edited == nil {
			return
		}
		g.note(func() backend.FeatureConflict { return g.describe(rows, edited) })
		if s != g.winner {
			return
		}
	}
	if rows[source] == nil && rows[target] == nil {
		return
	}
	disputed := g.keep(rows, unlessDisputed)
	if disputed != nil {
		g.note(func() backend.FeatureConflict { return g.describe(rows, disputed) })
	}
}

// editedColumns returns the places of the base's columns in which a side has changed a feature.
func (g *group) editedColumns(rows [sides]row, s side) (places []int) {
	for at, c := range g.columns {
		if c.in[base] != nil && c.in[s] != nil && !c.same(base, rows[base][at], s, rows[s][at]) {
			places = append(places, at)
		}
	}
	return places
}

// keep stores the merged row of a feature that at least one side has. It returns the places of the
// columns that conflict, in which the row has the winner's values.
func (g *group) keep(rows [sides]row, when byte) (disputed []int) {
	item := append(canon.Append(g.buffer[:0], g.key), when)
	for at, c := range g.columns {
		from, agreed := source, true
		if rows[source] == nil {
			from = target
		} else if rows[target] != nil {
			from, agreed = c.choose(at, rows)
		}
		if !agreed {
			from, disputed = g.winner, append(disputed, at)
		}
		v := rows[from][at]
		converted := c.convert[from].Apply(v)
		if v != nil && converted == nil && g.err == nil {
			g.err = fmt.Errorf("%w, because one side has given column %q another type or CRS, and the other has "+
				"new values in it", ErrUnlike, c.Name)
		}
		if c.removedBy(from.other()) && rows[base] == nil {
			c.filled = c.filled || v != nil
		} else if c.removedBy(from.other()) {
			c.edited = c.edited || !c.same(base, rows[base][at], from, v)
		}
		item = canon.Append(item, converted)
	}
	g.buffer = item
	if g.err == nil {
		g.err = g.rows.Add(g.order, item)
	}
	return disputed
}

// tally is what has been seen of the rows of a key that is null or repeats.
type tally struct {
	example   row
	side      side        // This side has the example.
	added     [sides]bool // A side has added a row that the other has not.
	contested bool        // Both sides have touched one of the base's rows, and one has taken it away.
	clashing  bool        // The sides have disagreed outright.
	counts    [sides]int
}

// mergeByContent merges a key that is null or repeats, starting with the rows that have been read.
//
// An edit then looks like one row removed and another added. So it is a conflict if both sides have
// touched a row and do not add the same rows, because one feature might come out twice, or come back.
func (g *group) mergeByContent(held []alike) {
	var t tally
	for _, rows := range held {
		g.mergeAlike(rows, &t)
	}
	for rows, found := g.nextAlike(g.key); found; rows, found = g.nextAlike(g.key) {
		g.mergeAlike(rows, &t)
	}

	keyless := g.keyless(t.example)
	editedTwice := t.contested && (t.added[source] || t.added[target])
	addedTwice := !keyless && t.added[source] && t.added[target]
	if !t.clashing && !editedTwice && !addedTwice {
		return
	}
	g.disputed[string(g.key)] = true
	g.note(func() backend.FeatureConflict {
		c := backend.FeatureConflict{SourceRows: t.counts[source], TargetRows: t.counts[target], ByContent: true}
		if !keyless {
			c.Key = g.keyText(t.side, t.example)
		}
		return c
	})
}

// mergeAlike merges the rows that have one key and one content, by how many each side has.
func (g *group) mergeAlike(rows alike, t *tally) {
	for s, own := range rows {
		t.counts[s] += len(own)
		if len(own) > 0 {
			t.example, t.side = own[0], side(s)
		}
	}
	was := len(rows[base])
	count := len(rows[target])
	if count == was {
		count = len(rows[source])
	} else if len(rows[source]) != was && len(rows[source]) != count {
		t.clashing = true
	}
	for _, s := range []side{source, target} {
		own, others := len(rows[s]), len(rows[s.other()])
		t.added[s] = t.added[s] || own > max(was, others)
		t.contested = t.contested || (own < was && (others < was || g.touchesOwnColumns(rows, s.other())))
	}

	for i := range count {
		if g.keep(rows.nth(i), unlessDisputed) != nil {
			t.clashing = true
		}
	}
	for i := range rows[g.winner] {
		g.keep(rows.nth(i), ifDisputed)
	}
}

// touchesOwnColumns reports whether a side has given some rows values in a column that it added.
func (g *group) touchesOwnColumns(rows alike, s side) bool {
	for at, c := range g.columns {
		if c.addedBy(s) && slices.ContainsFunc(rows[s], func(r row) bool { return r[at] != nil }) {
			return true
		}
	}
	return false
}

// nth returns one of each side's rows, as far as it has so many.
func (rows alike) nth(i int) (feature [sides]row) {
	for s, own := range rows {
		if i < len(own) {
			feature[s] = own[i]
		}
	}
	return feature
}

// describe returns the conflict over some columns of a feature.
func (g *group) describe(rows [sides]row, places []int) backend.FeatureConflict {
	c := backend.FeatureConflict{Added: rows[base] == nil}
	for _, at := range places {
		c.Columns = append(c.Columns, g.columns[at].Name)
	}
	valuesOf := func(s side) (values map[string]json.RawMessage, count int) {
		if rows[s] == nil {
			return nil, 0
		}
		c.Key, values = g.keyText(s, rows[s]), map[string]json.RawMessage{}
		for _, at := range places {
			values[g.columns[at].Name] = canon.Show(rows[s][at], g.columns[at].in[s])
		}
		return values, 1
	}
	c.Source, c.SourceRows = valuesOf(source)
	c.Target, c.TargetRows = valuesOf(target)
	return c
}

func (g *group) keyText(s side, r row) string {
	var parts []string
	for _, at := range g.join.key {
		parts = append(parts, canon.Text(r[at], g.columns[at].in[s]))
	}
	return featurekey.Text(parts)
}

// byKey puts shorter keys first, so that whole numbers are in their order.
func byKey(a, b backend.FeatureConflict) int {
	return cmp.Or(cmp.Compare(len(a.Key), len(b.Key)), cmp.Compare(a.Key, b.Key))
}
