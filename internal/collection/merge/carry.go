package merge

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/catalog/tables"
	"portolan/internal/collection/release"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
)

// This file brings what engines did to one state of a table over to another.

// The names of a table's settings, as messages give them.
const (
	specSetting    = "partition spec"
	orderSetting   = "sort order"
	propertyPrefix = "property "
)

// settingsOf returns what engines can set without writing a snapshot. Defaults are left out.
func settingsOf(h *state.Head) map[string]string {
	settings := map[string]string{}
	if h.Table == nil {
		return settings
	}
	for key, value := range h.Table.Metadata.Properties() {
		if !state.OwnsProperty(key) && !strings.HasPrefix(key, "nessie.") { // Nessie's clients note their commit there
			settings[propertyPrefix+key] = "=" + value
		}
	}
	spec := h.Table.Metadata.PartitionSpec()
	if spec.NumFields() > 0 {
		settings[specSetting] = spec.String()
	}
	order := h.Table.Metadata.SortOrder()
	if !order.IsUnsorted() {
		settings[orderSetting] = order.String()
	}
	return settings
}

// carrying says what to bring over.
type carrying struct {
	source    *state.Head
	writes    bool            // the source's unreleased snapshots and schema, in place of any that are there
	onto      *table.Snapshot // the version that they follow; nil if there is none
	settings  []string
	skipGates bool
}

func (s *Stage) carry(ctx context.Context, h *state.Head, history state.History, c carrying) (err error) {
	if c.source.Table == nil {
		_, err = s.Commit(ctx, h, history, "Withdrew "+string(h.ID), h.MoveMain(nil)...)
		return err
	}
	grafts := c.writes && c.source.Unreleased()
	if grafts || slices.Contains(c.settings, specSetting) || slices.Contains(c.settings, orderSetting) {
		h, err = withLayoutsOf(h, c.source)
		if err != nil {
			return err
		}
	}
	var updates []table.Update
	if grafts {
		updates = graft(h, c.source, c.onto)
	} else if c.writes {
		updates = h.MoveMain(c.onto)
	}
	updates = append(updates, settingUpdates(c.source, c.settings)...)
	next, err := s.Commit(ctx, h, history, "Updated "+string(h.ID), updates...)
	if err != nil || !grafts {
		return err
	}
	return s.passWrites(ctx, next, c)
}

// passWrites runs the gates on an engine's unreleased writes that are bound for the default
// branch, because engines read them there at once.
func (s *Stage) passWrites(ctx context.Context, h *state.Head, c carrying) error {
	if !s.Public() || c.skipGates || !h.Unreleased() {
		return nil
	}
	standing, err := upstream.Look(ctx, s.Workspace, h)
	if err != nil {
		return err
	}
	rules, err := standing.Rules(ctx, s.Workspace, s.Rehearsing())
	if err != nil || rules.Gates.Empty() {
		return err
	}
	return release.Pass(ctx, s.Workspace, h, rules)
}

func settingUpdates(source *state.Head, names []string) (updates []table.Update) {
	metadata := source.Table.Metadata
	for _, name := range names {
		key := strings.TrimPrefix(name, propertyPrefix)
		value, set := metadata.Properties()[key]
		switch {
		case name == specSetting:
			updates = append(updates, table.NewSetDefaultSpecUpdate(metadata.DefaultPartitionSpec()))
		case name == orderSetting:
			updates = append(updates, table.NewSetDefaultSortOrderUpdate(metadata.DefaultSortOrder()))
		case set:
			updates = append(updates, table.NewSetPropertiesUpdate(iceberg.Properties{key: value}))
		default:
			updates = append(updates, table.NewRemovePropertiesUpdate([]string{key}))
		}
	}
	return updates
}

// graft returns the updates that put the source's unreleased writes after a version.
func graft(h, source *state.Head, onto *table.Snapshot) (updates []table.Update) {
	schemas := slices.Clone(h.Table.Metadata.Schemas())
	schemaID := func(s *iceberg.Schema) int {
		found, added := state.FindSchema(schemas, s)
		if added {
			schemas = append(schemas, found)
			updates = append(updates, table.NewAddSchemaUpdate(found))
		}
		return found.ID
	}
	var parent *int64
	if onto != nil {
		parent = &onto.SnapshotID
	}
	sequence, now := h.Table.Metadata.LastSequenceNumber(), h.NextTimestamp()
	for _, theirs := range source.WritesUpTo(&source.Table.Metadata.CurrentSnapshot().SnapshotID) {
		s := *theirs
		ours := h.Snapshots[s.SnapshotID]
		if ours == nil || !reflect.DeepEqual(ours.ParentSnapshotID, parent) {
			if ours != nil { // it is here already, after another version
				s.SnapshotID = state.NewSnapshotID()
			}
			// Its manifest list has the sequence numbers that readers go by.
			sequence = max(sequence+1, s.SequenceNumber)
			s.ParentSnapshotID, s.SequenceNumber = parent, sequence
			s.TimestampMs, s.SchemaID = now, new(schemaID(source.SchemaOf(theirs)))
			updates = append(updates, table.NewAddSnapshotUpdate(&s))
		}
		parent = &s.SnapshotID
	}
	current := schemaID(source.Table.Metadata.CurrentSchema())
	return append(updates, table.NewSetCurrentSchemaUpdate(current), state.SetMain(*parent))
}

func withLayoutsOf(h, source *state.Head) (*state.Head, error) {
	doc, err := tables.Document(h.Table.Metadata)
	if err != nil {
		return nil, err
	}
	if err := AddLayouts(doc, h, source); err != nil {
		return nil, err
	}
	t := *h.Table
	t.Metadata, err = tables.FromDocument(doc)
	if err != nil {
		return nil, err
	}
	return state.NewHead(h.ID, &t, h.Shared)
}

// AddLayouts adds the source's partition specs and sort orders to doc, which is h's metadata.
// Manifests name them by ID, which an update would not keep.
func AddLayouts(doc map[string]any, h, source *state.Head) error {
	theirs, err := tables.Document(source.Table.Metadata)
	if err != nil {
		return err
	}
	for list, idKey := range map[string]string{"partition-specs": "spec-id", "sort-orders": "order-id"} {
		id := func(layout any) any {
			members, _ := layout.(map[string]any)
			return members[idKey]
		}
		have, _ := doc[list].([]any)
		offered, _ := theirs[list].([]any)
		for _, layout := range offered {
			at := slices.IndexFunc(have, func(other any) bool { return id(other) == id(layout) })
			if at < 0 {
				have = append(have, layout)
			} else if !reflect.DeepEqual(have[at], layout) {
				return Clash{fmt.Errorf("each side has given %s %v another meaning, so release the engine's writes first",
					idKey, id(layout))}
			}
		}
		doc[list] = have
	}
	ours, offered := h.Table.Metadata.LastPartitionSpecID(), source.Table.Metadata.LastPartitionSpecID()
	if offered != nil && (ours == nil || *offered > *ours) {
		doc["last-partition-id"] = *offered
	}
	return nil
}
