package sweep

import (
	"context"
	"encoding/json"
	"strings"

	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/owner"
	"portolan/internal/remote/store"
)

// This file finds the folders that a catalog of an earlier release uses too. Such a catalog leaves
// no claim, but its metadata has versions of which this catalog has never heard.

// issued has the snapshots of all the versions that this catalog has had in a folder.
type issued struct {
	files     store.Store
	snapshots map[int64]bool
}

// Issued says which versions this catalog has had in a collection's folder.
func (s *Sweep) Issued(files store.Store, entries ledger.Ledger) {
	folder := files.Location("")
	if s.issued[folder] == nil {
		s.issued[folder] = &issued{files: files, snapshots: map[int64]bool{}}
	}
	for _, entry := range entries {
		s.issued[folder].snapshots[entry.Snapshot] = true
		s.issued[folder].snapshots[entry.Former] = true
	}
}

// skipStrangers spares each folder in which a listed file is another catalog's metadata.
func (s *Sweep) skipStrangers(ctx context.Context, listed []string) {
	for _, at := range listed {
		f, name := s.listed[at], Name(at)
		ours := s.issued[f.store.Location("")]
		if ours == nil || !strings.HasSuffix(at, ".metadata.json") || s.needed[name] || s.settled[name] || s.Skips(at) {
			continue
		}
		data, err := store.ReadOptional(ctx, f.store, f.key)
		if err != nil {
			s.Skip(ours.files, err)
		} else if ours.lacksVersionIn(data) {
			s.Skip(ours.files, owner.Shared(ours.files, "a catalog of an earlier release with versions of its own", at))
		}
	}
}

// lacksVersionIn reports whether an earlier release wrote the metadata, with a version that is not
// among these. What cannot be parsed is no table's metadata.
func (i *issued) lacksVersionIn(metadata []byte) bool {
	var doc struct{ Properties map[string]string }
	if json.Unmarshal(metadata, &doc) != nil || !fence.Predates(doc.Properties[fence.FormatProperty]) {
		return false
	}
	var entries ledger.Ledger
	if json.Unmarshal([]byte(doc.Properties[ledger.Property]), &entries) != nil {
		return false
	}
	for _, entry := range entries.Kept() {
		if !i.snapshots[entry.Snapshot] {
			return true
		}
	}
	return false
}
