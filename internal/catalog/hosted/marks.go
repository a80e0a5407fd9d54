package hosted

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/digest"
	"portolan/internal/catalog/tables"
)

// This file makes a commit to a REST catalog a compare-and-swap.
//
// REST lets a commit require the state of refs, but not of properties, where the ledger
// is. So each of our commits moves a ref. A publish moves main to a new snapshot. Any
// other commit replaces the tag portolan-commit-N with portolan-commit-N+1, and so fails
// if that has been done since it read the table. The tag portolan-commit-0 comes with
// the first of them and stays, to stop a writer who read the table before there were any.
//
// These tags are called marks. They lie on a snapshot that has a tag anyway, and
// Load does not show them.

const markPrefix = "portolan-commit-"

func markName(number int) string { return markPrefix + strconv.Itoa(number) }

func markNumber(name string) (int, bool) {
	number, err := strconv.Atoi(strings.TrimPrefix(name, markPrefix))
	return number, err == nil && name == markName(number)
}

// marksOf returns the snapshot of each of a table's marks, by its number.
func marksOf(metadata table.Metadata) map[int]int64 {
	marks := map[int]int64{}
	for name, ref := range metadata.Refs() {
		if number, isMark := markNumber(name); isMark {
			marks[number] = ref.SnapshotID
		}
	}
	return marks
}

func hideMarks(metadata table.Metadata) (table.Metadata, error) {
	marks := marksOf(metadata)
	if len(marks) == 0 {
		return metadata, nil
	}
	return tables.Edit(metadata, func(doc map[string]any) {
		refs, _ := doc["refs"].(map[string]any)
		for number := range marks {
			delete(refs, markName(number))
		}
	})
}

// BaseHeader carries the Revision that a commit is based on. A Portolan server compares
// it and stores no marks, because commands in the server's own folder would not move them.
const BaseHeader = "Portolan-Base"

// baseKey is the key of a context's value for BaseHeader.
type baseKey struct{}

// Revision is a digest of a table's properties. It leaves out those that a server with
// branches adds to its replies, and the one that Load hides.
func Revision(metadata table.Metadata) string {
	properties := map[string]string{}
	for key, value := range metadata.Properties() {
		if !strings.HasPrefix(key, "nessie.") && key != uuidProperty {
			properties[key] = value
		}
	}
	data, _ := json.Marshal(properties) // Strings always encode, and the keys come out sorted.
	return digest.Bytes(data)
}

// WithoutMarks returns the updates of a commit but for those that set a mark.
func WithoutMarks(updates table.Updates) table.Updates {
	return slices.DeleteFunc(updates, func(update table.Update) bool {
		if update.Action() != table.UpdateSetSnapshotRef {
			return false
		}
		fields, err := readUpdate(update)
		_, isMark := markNumber(fields.Ref)
		return err == nil && isMark
	})
}

// updateFields is what an update says of refs and snapshots. iceberg-go does not export
// the types of updates, so they are read from their JSON.
type updateFields struct {
	Ref     string  `json:"ref-name"`
	Target  int64   `json:"snapshot-id"`
	Removed []int64 `json:"snapshot-ids"`
	Added   struct {
		ID int64 `json:"snapshot-id"`
	} `json:"snapshot"`
}

func readUpdate(update table.Update) (fields updateFields, err error) {
	data, err := json.Marshal(update)
	if err != nil {
		return fields, err
	}
	err = json.Unmarshal(data, &fields)
	return fields, err
}

// effect is what a commit does to a table's refs and snapshots.
type effect struct {
	refs           map[string]int64 // It has the snapshot of each ref that is set.
	added, removed []int64
}

func effectOf(updates []table.Update) (effect, error) {
	e := effect{refs: map[string]int64{}}
	for _, update := range updates {
		fields, err := readUpdate(update)
		if err != nil {
			return e, err
		}
		switch update.Action() {
		case table.UpdateSetSnapshotRef:
			e.refs[fields.Ref] = fields.Target
		case table.UpdateAddSnapshot:
			e.added = append(e.added, fields.Added.ID)
		case table.UpdateRemoveSnapshots:
			e.removed = append(e.removed, fields.Removed...)
		}
	}
	return e, nil
}

// markTarget returns a snapshot that outlives the commit. It prefers one with a tag,
// so that marks keep nothing from being expired.
func (e effect) markTarget(base table.Metadata) (int64, bool) {
	var candidates []int64
	for _, ref := range base.Refs() {
		if ref.SnapshotRefType == table.TagRef {
			candidates = append(candidates, ref.SnapshotID)
		}
	}
	slices.Sort(candidates)
	candidates = append(candidates, e.added...)
	for _, snapshot := range base.Snapshots() {
		candidates = append(candidates, snapshot.SnapshotID)
	}
	for _, id := range candidates {
		if !slices.Contains(e.removed, id) {
			return id, true
		}
	}
	return 0, false
}

// swap returns the requirements and updates of a REST commit that succeeds only if none
// of ours has come between. marks are those that the table has on the server.
func (e effect) swap(
	t *tables.Table, marks map[int]int64, updates []table.Update,
) ([]table.Requirement, []table.Update) {
	base := t.Metadata
	last := slices.Max(append(slices.Collect(maps.Keys(marks)), 0))
	first, next := markName(0), markName(last+1)

	// A nil snapshot requires that the ref does not exist.
	required := map[string]*int64{table.MainBranch: nil, first: nil, next: nil}
	for name := range e.refs {
		required[name] = nil
	}
	for name, ref := range base.Refs() {
		required[name] = &ref.SnapshotID
	}
	for number, snapshot := range marks {
		required[markName(number)] = &snapshot
	}
	requirements := []table.Requirement{
		table.AssertTableUUID(t.UUID),
		table.AssertCurrentSchemaID(base.CurrentSchema().ID),
		table.AssertLastAssignedFieldID(base.LastColumnID()),
	}
	for name, snapshot := range required {
		requirements = append(requirements, table.AssertRefSnapshotID(name, snapshot))
	}
	if slices.Contains(e.added, e.refs[table.MainBranch]) && len(e.removed) == 0 {
		return requirements, updates
	}

	// The old marks go first, because the updates may remove the snapshot that they lie on.
	var all []table.Update
	for number := range marks {
		all = append(all, table.NewRemoveSnapshotRefUpdate(markName(number)))
	}
	all = append(all, updates...)
	if target, found := e.markTarget(base); found {
		all = append(all,
			table.NewSetSnapshotRefUpdate(first, target, table.TagRef, 0, 0, 0),
			table.NewSetSnapshotRefUpdate(next, target, table.TagRef, 0, 0, 0))
	}
	return requirements, all
}
