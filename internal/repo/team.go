package repo

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
)

// This file opens the graph and the warehouse at a team's address. Package team does the rest.

const (
	// TeamNote is the graph's note of its Team. In a graph that is elsewhere, it says that this has moved there.
	TeamNote = "team"
	// MembersNote, with a collection after it, is the note of what the members share of that.
	MembersNote = "members/"

	// TeamFormat is the version of all that is at a team's address, but for the graph and the tables.
	TeamFormat = 1

	// TeamGraph is the folder of the graph at a team's address.
	TeamGraph = "graph"
)

// Team describes a team.
type Team struct {
	Format   int    `json:"format"`
	ID       string `json:"id"`
	Location string `json:"location"` // Tables name the team's address so.
}

// ReadTeam returns the graph's note of its team, whose ID is empty if it has none.
func ReadTeam(ctx context.Context, v *graph.View) (t Team, err error) {
	err = v.Note(ctx, TeamNote, &t)
	if t.Format > TeamFormat {
		return t, fault.Errorf(backend.ErrNewerFormat,
			"the team at %s is in format %d, and this release reads up to %d; upgrade portolan",
			t.Location, t.Format, TeamFormat)
	}
	return t, err
}

// connectTeam prepares the store of the graph at a team's address.
func (r *Repo) connectTeam(ctx context.Context) error {
	settings := r.Main.Config
	at, err := store.ParseAddress(settings.TeamAddress(), settings.Root)
	if err != nil {
		return err
	}
	medium, err := packs.Bucket(ctx, at.Join(TeamGraph), settings.Iceberg())
	if err != nil {
		return err
	}
	r.openPacks(medium)
	files, err := r.Main.Warehouse.Open(ctx, at)
	if err != nil {
		return errors.Join(err, r.store.Close())
	}
	r.Main.Mount = &workspace.Mount{Location: files.Location(""), Store: files}
	return nil
}

// findTeam reads which team is at the address, and so what its warehouse is called.
func (r *Repo) findTeam(ctx context.Context) (err error) {
	if r.Main.Mount == nil {
		return nil
	}
	r.Team, err = ReadTeam(graphstore.Recent(ctx), &r.Graph.View)
	if r.Team.ID != "" {
		r.Main.Mount.Location = r.Team.Location
	}
	r.warehouse = r.Main.Mount.Warehouse()
	return err
}

// CopyTo copies the whole graph to an empty one, in one step.
func (r *Repo) CopyTo(ctx context.Context, to *Repo) error {
	return graphstore.Copy(ctx, r.store, to.store)
}

// checkNotMoved refuses to change a graph that is being moved to a team's address, or has been.
func (r *Repo) checkNotMoved(ctx context.Context, tx *graph.Tx) error {
	if r.Main.Mount != nil {
		return nil
	}
	t, err := ReadTeam(ctx, &tx.View)
	if err == nil && t.ID != "" {
		return fault.Errorf(backend.ErrConflict, "this catalog is moving to the team at %s, so nothing was changed; "+
			"run 'portolan init --team' with that address to finish the move", t.Location)
	}
	return err
}
