package team

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/collection/purge"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph/graphstore"
	"portolan/internal/repo"
)

const (
	memoryFile = layout.Home + "/team.json"
	memoryLock = layout.Locks + "/team.lock" // It is held while that file, or what it describes, changes.
)

// memory is what a member's folder remembers of its team.
type memory struct {
	Format int    `json:"format"`
	Team   string `json:"team,omitempty"` // This is the team's ID. It is empty until the first exchange.

	// Agreed has the shared values as they were when both sides last had the same, by scope.
	Agreed map[string]values `json:"agreed"`
	// Purges has, by collection, how many of its purges have been followed.
	Purges map[string]int `json:"purges"`
}

func readMemory(f *workspace.Folder) (memory, error) {
	known := memory{Format: repo.TeamFormat, Agreed: map[string]values{}, Purges: map[string]int{}}
	data, err := os.ReadFile(f.Path(memoryFile))
	if errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	if err != nil {
		return known, err
	}
	err = json.Unmarshal(data, &known)
	if known.Format > repo.TeamFormat {
		return known, fault.Errorf(backend.ErrNewerFormat, "%s is in format %d, and this release reads up to %d; "+
			"upgrade portolan", f.Path(memoryFile), known.Format, repo.TeamFormat)
	}
	if err != nil || known.Agreed == nil || known.Purges == nil {
		return known, fault.Errorf(backend.ErrDamaged,
			"%s cannot be read; delete it, and this catalog takes the team's settings afresh", f.Path(memoryFile))
	}
	return known, nil
}

// remember changes the memory while no other process does. It keeps what change has done even if that fails.
func remember(ctx context.Context, f *workspace.Folder, change func(*memory) error) error {
	unlock, err := durable.Lock(ctx, f.Path(memoryLock))
	if err != nil {
		return err
	}
	defer unlock()
	known, err := readMemory(f)
	if err != nil {
		return err
	}
	failure := change(&known)
	data, err := json.Marshal(known)
	if err != nil {
		return err
	}
	return errors.Join(failure, durable.WriteFile(f.Path(memoryFile), data))
}

// followPurges deletes this folder's copies of what has been purged since it last looked.
func (m *Member) followPurges(ctx context.Context) error {
	all, err := m.Purges(graphstore.Recent(ctx))
	if err != nil || len(all) == 0 || m.dryRun {
		return err
	}
	known, err := readMemory(m.Main.Folder)
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if known.Purges[name] != len(all[name].Marks) {
			failures = append(failures, m.followPurge(ctx, backend.CollectionID(name), all[name]))
		}
	}
	return errors.Join(failures...)
}

func (m *Member) followPurge(ctx context.Context, id backend.CollectionID, purges *repo.Purges) error {
	err := m.Main.Hooks.Exclusively(ctx, id, func() error { return purge.EraseCopies(ctx, m.Main, id, purges.Files) })
	if err != nil {
		return err
	}
	return remember(ctx, m.Main.Folder, func(known *memory) error {
		known.Purges[string(id)] = len(purges.Marks)
		return nil
	})
}
