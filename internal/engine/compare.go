package engine

import (
	"context"
	"crypto/sha256"

	"portolan/backend"
	"portolan/internal/columns"
	"portolan/internal/notes"
)

// Contents is one version of a collection, for comparing with another.
type Contents struct {
	Version    string
	Unreleased bool // an engine has written after it
	record     *record
}

// Contents returns a kept version, or the current one if number is empty.
func (e *Engine) Contents(ctx context.Context, id backend.CollectionID, number string) (c *Contents, err error) {
	err = e.replanning(ctx, id, e.loadExisting, func(h *head) error {
		entry, err := h.find(number)
		if err != nil {
			return err
		}
		c = &Contents{Version: entry.Version, Unreleased: number == "" && h.unreleased()}
		c.record, err = e.fullRecord(ctx, h, h.snapshots[entry.Snapshot])
		return err
	})
	return c, err
}

// Difference is how one version differs from another.
type Difference struct {
	Breaking bool         `json:"breaking"`
	Reasons  []string     `json:"reasons"`
	Schema   []notes.Item `json:"schema"`
	Assets   []notes.Item `json:"assets"`
	RowsFrom int64        `json:"rows_from"`
	RowsTo   int64        `json:"rows_to"`
}

// ChangeOf names the change between two states of a thing that may be absent.
func ChangeOf(before, after bool) string {
	if !before {
		return "added"
	} else if !after {
		return "removed"
	}
	return "changed"
}

// Compare compares versions. nil stands for a collection that does not exist.
func Compare(from, to *Contents) Difference {
	var fields [2][]columns.Field
	var rows [2]int64
	assets := [2]map[string]string{{}, {}}
	for i, c := range []*Contents{from, to} {
		if c == nil {
			continue
		}
		fields[i], rows[i] = c.record.Fields, c.record.rows()
		for _, a := range c.record.Assets {
			assets[i][a.Name] = a.identity()
		}
	}
	reasons := append([]string{}, columns.Evolve(fields[0], columns.Clone(fields[1]))...)
	changed := itemsOf(assets[0], assets[1])
	for i, a := range changed { // an identity starts with the hash
		changed[i].From, changed[i].To = a.From[:min(len(a.From), 2*sha256.Size)], a.To[:min(len(a.To), 2*sha256.Size)]
	}
	return Difference{
		Breaking: len(reasons) > 0, Reasons: reasons, RowsFrom: rows[0], RowsTo: rows[1],
		Schema: itemsOf(columns.Types(fields[0]), columns.Types(fields[1])), Assets: changed,
	}
}

func itemsOf(from, to map[string]string) []notes.Item {
	items := []notes.Item{}
	for _, name := range changedKeys(from, to) {
		items = append(items, notes.Item{Name: name, Change: ChangeOf(from[name] != "", to[name] != ""), From: from[name], To: to[name]})
	}
	return items
}
