package expire

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strconv"
	"time"

	"portolan/internal/base/digest"
	"portolan/internal/catalog/relocate"
)

// Document has those parts of a table's or a view's metadata that name files.
type Document struct {
	Version    int    `json:"format-version"`
	Table      string `json:"table-uuid"`
	View       string `json:"view-uuid"`
	Location   string
	Updated    int64 `json:"last-updated-ms"`
	Current    int64 `json:"current-snapshot-id"`
	Properties map[string]string
	Snapshots  []snapshot
	Refs       map[string]ref

	Log                 []logEntry `json:"snapshot-log"`
	Previous            []logEntry `json:"metadata-log"`
	Statistics          []statistics
	PartitionStatistics []statistics `json:"partition-statistics"`
}

type snapshot struct {
	ID     int64  `json:"snapshot-id"`
	Parent *int64 `json:"parent-snapshot-id"`
	Time   int64  `json:"timestamp-ms"`
	List   string `json:"manifest-list"`
}

type ref struct {
	ID    int64 `json:"snapshot-id"`
	Type  string
	Count int   `json:"min-snapshots-to-keep"`
	Age   int64 `json:"max-snapshot-age-ms"`
}

// logEntry says when a snapshot or a metadata file became current.
type logEntry struct {
	ID   int64  `json:"snapshot-id,omitempty"`
	File string `json:"metadata-file,omitempty"`
	Time int64  `json:"timestamp-ms"`
}

type statistics struct {
	ID   int64  `json:"snapshot-id"`
	File string `json:"statistics-path"`
}

// Parse reads the metadata of a table or a view.
func Parse(data []byte) (*Document, error) {
	d := new(Document)
	if err := json.Unmarshal(data, d); err != nil {
		return nil, err
	}
	if d.Version == 0 || d.Location == "" {
		return nil, errors.New("it is not Iceberg metadata")
	}
	return d, nil
}

// Folders returns the table's location, and the other folders in which its properties have files written.
func (d *Document) Folders() []string {
	folders := []string{d.Location}
	for _, kind := range []string{"data", "metadata", "object-storage", "folder-storage"} {
		if at := d.Properties["write."+kind+".path"]; at != "" {
			folders = append(folders, at)
		}
	}
	return folders
}

// tips returns the snapshots that are current, or that an Iceberg branch or tag points at.
func (d *Document) tips() map[int64]bool {
	tips := map[int64]bool{d.Current: true}
	for _, r := range d.Refs {
		tips[r.ID] = true
	}
	return tips
}

// Rule keeps the Count newest states of a table, and whatever was current after Since. The zero
// rule keeps all.
type Rule struct {
	Count int
	Since time.Time
}

// widened returns a rule that keeps at least so many snapshots, and those of an age in milliseconds.
func (r Rule) widened(count int, age int64) Rule {
	r.Count = max(r.Count, count)
	if age > 0 {
		r.Since = time.UnixMilli(min(r.Since.UnixMilli(), time.Now().UnixMilli()-age))
	}
	return r
}

func (r Rule) covers(milliseconds int64) bool { return milliseconds >= r.Since.UnixMilli() }

// kept returns the snapshots that a rule keeps. Iceberg's own settings can only add to them.
func (d *Document) kept(rule Rule) map[int64]bool {
	count, _ := strconv.Atoi(d.Properties["history.expire.min-snapshots-to-keep"])
	age, _ := strconv.ParseInt(d.Properties["history.expire.max-snapshot-age-ms"], 10, 64)
	rule = rule.widened(count, age)

	kept := d.tips()
	byID := map[int64]*snapshot{}
	for i, s := range d.Snapshots {
		byID[s.ID] = &d.Snapshots[i]
		kept[s.ID] = kept[s.ID] || rule.covers(s.Time)
	}
	keepAncestors := func(id int64, rule Rule) {
		child := byID[id]
		for n := 1; child != nil && child.Parent != nil && n <= len(byID); n++ {
			if n >= rule.Count && !rule.covers(child.Time) {
				return
			}
			kept[*child.Parent] = true
			child = byID[*child.Parent]
		}
	}
	keepAncestors(d.Current, rule)
	for _, r := range d.Refs {
		if r.Type == "branch" {
			keepAncestors(r.ID, rule.widened(r.Count, r.Age))
		}
	}
	// After a rollback or a replacement, what was current before is no ancestor.
	for i := len(d.Log) - 1; i > 0; i-- {
		if len(d.Log)-i < rule.Count || rule.covers(d.Log[i].Time) {
			kept[d.Log[i-1].ID] = true
		}
	}
	return kept
}

// Marks is a set of the metadata files and manifest lists of one folder that have expired.
type Marks map[string]bool

// markOf stands for a file, wherever its folder is moved.
func markOf(at string) string { return digest.Bytes([]byte(path.Base(relocate.FirstName(at))))[:16] }

// Has reports whether the file at a location is marked.
func (m Marks) Has(at string) bool { return len(m) > 0 && m[markOf(at)] }

// Revives reports whether the table's current snapshot, or that of one of its refs, has expired.
func (d *Document) Revives(expired Marks) bool {
	tips := d.tips()
	return slices.ContainsFunc(d.Snapshots, func(s snapshot) bool { return tips[s.ID] && expired.Has(s.List) })
}

// Without returns metadata that no longer lists the expired snapshots, or nil if it lists none.
// All else stays as it is. That includes the time of the last update, since a table refuses an
// engine's pending snapshot that is older. previous is the file to add to the log of metadata, or "".
func Without(data []byte, expired Marks, previous string) ([]byte, error) {
	d, err := Parse(data)
	if err != nil {
		return nil, err
	}
	tips, gone := d.tips(), map[int64]bool{}
	for _, s := range d.Snapshots {
		if !tips[s.ID] && expired.Has(s.List) {
			gone[s.ID] = true
		}
	}
	if len(gone) == 0 {
		return nil, nil
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return nil, err
	}
	for _, name := range []string{"snapshots", "statistics", "partition-statistics", "snapshot-log"} {
		var entries []json.RawMessage
		if json.Unmarshal(members[name], &entries) != nil {
			continue // Parse has read every list that is there.
		}
		staying := []json.RawMessage{}
		for _, entry := range entries {
			var of logEntry
			_ = json.Unmarshal(entry, &of) // Parse has read the entry too.
			if !gone[of.ID] {
				staying = append(staying, entry)
			} else if name == "snapshot-log" {
				// With a gap in the log, a query for that time would silently get an earlier snapshot.
				staying = staying[:0]
			}
		}
		members[name], err = json.Marshal(staying)
		if err != nil {
			return nil, err
		}
	}
	if previous != "" {
		members["metadata-log"], err = json.Marshal(append(d.Previous, logEntry{File: previous, Time: d.Updated}))
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(members)
}
