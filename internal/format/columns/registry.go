package columns

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Registry gives each column of a collection a field ID for good. A column is
// known by its path, with the name that it had first, and by its type family.
// So one that returns with its old type gets its old ID, and one that returns with another type does not.
type Registry struct {
	ids  map[slot]int
	last int
}

// slot stands for a path by way of the parent's ID, which is 0 at the top level.
type slot struct {
	Parent int    `json:"parent,omitempty"`
	Name   string `json:"name"`
	Family string `json:"family"`
}

type registration struct {
	ID int `json:"id"`
	slot
}

func slotOf(parent int, f Field) slot {
	name, _ := family(f.Type)
	return slot{Parent: parent, Name: f.Key(), Family: name}
}

// Reserve keeps every ID up to last from being given to a new column.
func (r *Registry) Reserve(last int) { r.last = max(r.last, last) }

// Last returns the highest ID that is given or reserved.
func (r *Registry) Last() int { return r.last }

// Adopt records the IDs that another writer gave to columns not yet known here.
func (r *Registry) Adopt(fields []Field) {
	used := make(map[int]bool, len(r.ids))
	for _, id := range r.ids {
		used[id] = true
	}
	r.adopt(0, fields, used)
}

func (r *Registry) adopt(parent int, fields []Field, used map[int]bool) {
	for _, f := range fields {
		s := slotOf(parent, f)
		// An engine can rename a column, and its ID must not then serve both names.
		_, known := r.ids[s]
		if !known && !used[f.ID] {
			r.put(s, f.ID)
			used[f.ID] = true
		}
		if r.ids[s] == f.ID {
			r.adopt(f.ID, f.Children, used)
		}
	}
}

// Assign sets the ID of every field, registering the new ones.
func (r *Registry) Assign(fields []Field) { r.assign(0, fields) }

// assign numbers a level before the levels below it, as Iceberg does, so that a
// catalog that renumbers a new table's columns arrives at the same IDs.
func (r *Registry) assign(parent int, fields []Field) {
	for i := range fields {
		s := slotOf(parent, fields[i])
		if _, known := r.ids[s]; !known {
			r.put(s, r.last+1)
		}
		fields[i].ID = r.ids[s]
	}
	for _, f := range fields {
		r.assign(f.ID, f.Children)
	}
}

func (r *Registry) put(s slot, id int) {
	if r.ids == nil {
		r.ids = map[slot]int{}
	}
	r.ids[s] = id
	r.Reserve(id)
}

// Agrees reports whether no column has two IDs, and no ID two columns, between r and other.
func (r *Registry) Agrees(other *Registry) bool {
	slots := make(map[int]slot, len(r.ids))
	for s, id := range r.ids {
		slots[id] = s
	}
	for s, id := range other.ids {
		_, known := r.ids[s]
		ours, used := slots[id]
		if (known || used) && ours != s {
			return false
		}
	}
	return true
}

// Join returns r with other's columns too, or just other's if the two do not agree.
func (r *Registry) Join(other *Registry) *Registry {
	joined := other.Clone()
	joined.Reserve(r.last)
	if r.Agrees(other) {
		for s, id := range r.ids {
			joined.put(s, id)
		}
	}
	return joined
}

// Clone returns a registry that can grow without changing r.
func (r *Registry) Clone() *Registry { return &Registry{ids: maps.Clone(r.ids), last: r.last} }

// MarshalJSON lists the registrations in order of ID.
func (r *Registry) MarshalJSON() ([]byte, error) {
	list := make([]registration, 0, len(r.ids))
	for s, id := range r.ids {
		list = append(list, registration{ID: id, slot: s})
	}
	slices.SortFunc(list, func(a, b registration) int { return cmp.Compare(a.ID, b.ID) })
	return json.Marshal(list)
}

// UnmarshalJSON adds the registrations that MarshalJSON listed.
func (r *Registry) UnmarshalJSON(data []byte) error {
	var list []registration
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	for _, entry := range list {
		r.put(entry.slot, entry.ID)
	}
	return nil
}
