package state

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/test/testenv"
)

func TestTheVersionBelowAnEnginesWrites(t *testing.T) {
	h := &Head{Snapshots: map[int64]*table.Snapshot{}}
	// Snapshot 4 is a version, 9 has expired, 7 has no parent, and 10 and 11 are each other's parents.
	for id, parent := range map[int64]int64{1: 0, 2: 1, 3: 2, 4: 3, 5: 4, 6: 9, 7: 0, 10: 11, 11: 10} {
		s := &table.Snapshot{SnapshotID: id}
		if parent != 0 {
			s.ParentSnapshotID = &parent
		}
		if id == 1 || id == 4 {
			s.Summary = &table.Summary{Properties: iceberg.Properties{versionKey: "1.0.0"}}
		}
		h.Snapshots[id] = s
	}
	testenv.Equal(t, "versions", h.versionsBelow(), map[int64]int64{2: 1, 3: 1, 5: 4, 6: 9, 7: 0, 10: 0, 11: 0})
}
