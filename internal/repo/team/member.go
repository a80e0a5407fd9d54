// Package team lets catalogs on several machines be one, through a private folder or bucket. It starts and joins
// teams, and keeps each member's settings and local copies in step with the others'.
package team

import (
	"context"
	"errors"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/derive"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/repo"
	"portolan/internal/site/catalogs"
)

// pause is how long a running process relies on its last look at the team.
const pause = 2 * time.Second

// Member is an open catalog with the nessie backend. One that shares no graph is a team of one.
type Member struct {
	*repo.Repo

	dryRun bool
	closed func() // It stops Watch, and finishes what the member has to say.

	mu       sync.Mutex // It guards the rest.
	looked   time.Time
	revision int   // The shared settings had changed so often then.
	trouble  error // They could not all be exchanged then.
}

// Open opens a catalog, and catches up with its colleagues' settings and purges. It only warns if that
// fails, because the catalog can still be read.
func Open(ctx context.Context, settings *config.Config, opts backend.Options) (*Member, error) {
	r, err := repo.Open(ctx, settings, opts)
	if err != nil {
		return nil, err
	}
	m := &Member{Repo: r, dryRun: opts.DryRun}
	if !r.IsShared() {
		return m, nil
	}
	if err := m.checkBelongs(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	m.closed = func() { m.catchUp(ctx) }
	r.Main.Team = m
	m.catchUp(ctx)
	return m, nil
}

// checkBelongs refuses an address that has lost the catalog's team, and a history that the team would hide.
func (m *Member) checkBelongs(ctx context.Context) error {
	at := m.Main.Config.TeamAddress()
	if at == "" {
		return nil
	}
	if m.Team.ID == "" {
		return fault.Errorf(backend.ErrNotFound, "there is no team at %s; check that its drive is mounted, or if it is "+
			"now elsewhere run 'portolan init --team ADDRESS'", at)
	}
	known, err := readMemory(m.Main.Folder)
	if err != nil {
		return err
	}
	if known.Team != "" && known.Team != m.Team.ID {
		return errOtherTeam(m.Main.Config.Root, at)
	}
	return m.dropOwnHistory(ctx)
}

func errOtherTeam(root, at string) error {
	return fault.Errorf(backend.ErrConflict, "%s belongs to another team than is at %s; give 'portolan init --team' the "+
		"address of its own, or join that one in a new folder", root, at)
}

// catchUp exchanges the settings and follows purges. It warns of each trouble only once.
func (m *Member) catchUp(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	m.mu.Lock()
	before := m.trouble
	now := m.exchange(ctx, backend.Normal)
	m.mu.Unlock()
	if now != nil && ctx.Err() == nil && (before == nil || before.Error() != now.Error()) {
		m.Main.Warnf("%v", now)
	}
	err := m.followPurges(ctx)
	if err != nil && ctx.Err() == nil {
		m.Main.Warnf("copies of what a colleague has purged may still be here, and the next command tries again: %v", err)
	}
}

// Agree implements [workspace.Team].
func (m *Member) Agree(ctx context.Context) error {
	if m.Team.ID == "" {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	reading, lately := ctx, time.Since(m.looked) < pause
	if lately {
		reading = graphstore.Recent(ctx)
	}
	revision, err := revisionOf(reading, &m.Graph.View)
	if err != nil {
		return err
	}
	if lately && revision == m.revision {
		return m.trouble
	}
	return m.exchange(ctx, backend.Normal)
}

// Settle exchanges the shared settings now. Where both sides have changed one, Force keeps this member's
// and Drop takes the team's.
func (m *Member) Settle(ctx context.Context, behavior backend.Behavior) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.exchange(ctx, behavior)
}

// Leave implements [workspace.Team].
func (m *Member) Leave() { m.closed() }

// Watch keeps catching up until the catalog is closed. It is for a process that runs for long.
func (m *Member) Watch(ctx context.Context) {
	if !m.IsShared() {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		var shown graph.Hash
		for {
			main, err := m.Graph.Ref(ctx, backend.DefaultBranch) // This also makes the graph's last state a fresh one.
			m.catchUp(ctx)
			if err == nil && main.Hash != shown && m.followPages(ctx) == nil {
				shown = main.Hash
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(5 * pause):
			}
		}
	})
	finish := m.closed
	m.closed = func() {
		stop()
		watching.Wait()
		finish()
	}
}

// followPages writes the derived files of the collections that colleagues have changed.
func (m *Member) followPages(ctx context.Context) error {
	ids, err := m.Main.Collections(ctx)
	if m.dryRun {
		return err
	}
	follow := func(ctx context.Context, id backend.CollectionID) error {
		err = errors.Join(err, derive.FollowColleagues(ctx, m.Main, id))
		return nil
	}
	listing := catalogs.Each(ctx, ids, follow, func(ctx context.Context, id backend.CollectionID) error {
		return m.Main.Hooks.Exclusively(ctx, id, func() error { return derive.Refresh(ctx, m.Main, id) })
	})
	return errors.Join(err, listing)
}
