package team

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/mediatype"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
	"portolan/internal/repo"
)

// This file makes a catalog a member.

// Entry says how a catalog came to be a member.
type Entry string

// These are the ways in.
const (
	Started  Entry = "started"
	Joined   Entry = "joined"
	Moved    Entry = "moved" // It started the team with its own history.
	Remained Entry = "member"
)

// claim is the content of the file workspace.TeamClaim.
type claim struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Mover  string `json:"mover,omitempty"` // This is the origin of the catalog whose history the team starts with.
}

// Candidate is a catalog, which need not exist, and an address that is fit for its team.
type Candidate struct {
	At address.Address

	settings *config.Config // These are the catalog's own.
	inTeam   *config.Config
	opts     backend.Options
	team     *repo.Repo // This is the graph at the address, which may be empty.
}

// Consider checks an address against a catalog's folder and its remote. It sends no request.
func Consider(settings *config.Config, text string, opts backend.Options) (*Candidate, error) {
	at, err := address.Parse(text, settings.Root)
	if err != nil {
		return nil, err
	}
	if at.IsWeb() {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s can only be read; give the team a private folder, or s3://, gs:// or azblob://", at)
	}
	own, err := address.Parse(settings.Root, "")
	if err != nil {
		return nil, err
	}
	if address.Overlap(at, own) {
		return nil, fault.Errorf(backend.ErrInvalid, "the team's address %s overlaps the catalog's folder %s; choose a "+
			"separate folder, and mind that a relative path starts at the catalog", at, settings.Root)
	}
	c := &Candidate{At: at, settings: settings, opts: opts}
	c.inTeam, err = settings.InTeam(at)
	if err != nil {
		return nil, err
	}
	_, err = c.inTeam.Checked(config.Remote)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Enter starts the team at the address or joins it, and writes that in the catalog's settings. If it is
// cut short, calling it again finishes the job.
func (c *Candidate) Enter(ctx context.Context) (_ Entry, err error) {
	c.team, err = repo.Connect(ctx, c.inTeam, c.opts)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, c.team.Close()) }()
	entry, err := c.enter(ctx)
	if err != nil {
		return "", err
	}
	return entry, c.settings.Join(c.At, repo.Name)
}

func (c *Candidate) enter(ctx context.Context) (Entry, error) {
	known, err := readMemory(c.team.Main.Folder)
	if err != nil {
		return "", err
	}
	if c.settings.TeamAddress() != "" {
		if c.team.Team.ID == "" || (known.Team != "" && known.Team != c.team.Team.ID) {
			return "", errOtherTeam(c.settings.Root, c.At.String())
		}
		return Remained, c.followDrive(known.Agreed[""])
	}
	if c.team.Team.ID == "" {
		if err := c.checkUnused(ctx); err != nil {
			return "", err
		}
	}
	if err := c.checkConditional(ctx); err != nil {
		return "", err
	}
	has, err := hasHistory(ctx, c.settings, c.opts)
	if err != nil {
		return "", err
	}
	if has {
		return Moved, c.move(ctx)
	}
	if c.team.Team.ID != "" {
		return Joined, nil
	}
	return c.start(ctx)
}

// followDrive finds the shared folders again if the team's is now mounted elsewhere. The old paths would
// otherwise pass for this member's edits.
func (c *Candidate) followDrive(agreed values) error {
	if c.settings.TeamAddress() == c.At.String() {
		return nil
	}
	for key, value := range agreed.of(sheet{name: settingsName}) {
		if !strings.Contains(value, separator) {
			continue
		}
		if err := c.inTeam.Set(key, placesOf(c.team.Main.Folder).own(value)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Candidate) files() store.Store { return c.team.Main.Mount.Store }

// claim returns the address's claim, which is a new one unless it had one.
func (c *Candidate) claim(ctx context.Context, mover string) (held claim, err error) {
	data, err := json.Marshal(claim{Format: repo.TeamFormat, ID: durable.Token(), Mover: mover})
	if err != nil {
		return held, err
	}
	unclaimed := store.PutOptions{ContentType: mediatype.JSON, Expect: new("")}
	err = store.Write(ctx, c.files(), workspace.TeamClaim, data, unclaimed)
	if errors.Is(err, store.ErrChanged) {
		data, err = store.Read(ctx, c.files(), workspace.TeamClaim)
	}
	if err != nil {
		return held, err
	}
	if json.Unmarshal(data, &held) != nil || held.ID == "" || held.Format > repo.TeamFormat {
		return held, fault.Errorf(backend.ErrConflict,
			"%s is damaged or in a newer format; upgrade portolan, or choose another address",
			c.files().Location(workspace.TeamClaim))
	}
	return held, nil
}

func (c *Candidate) noteOf(id string) repo.Team {
	return repo.Team{Format: repo.TeamFormat, ID: id, Location: c.team.Main.Mount.Location}
}

// start makes an empty team, unless a colleague does so first.
func (c *Candidate) start(ctx context.Context) (entry Entry, err error) {
	held, err := c.claim(ctx, "")
	if err != nil {
		return "", err
	}
	// The warehouse is listed before the graph is read, because a colleague writes them in the other order.
	files, err := c.files().List(ctx, workspace.TeamWarehouse)
	if err != nil {
		return "", err
	}
	found, err := repo.ReadTeam(ctx, &c.team.Graph.View)
	switch {
	case err != nil || found.ID != "":
		return Joined, err
	case held.Mover != "":
		return "", c.errMoving()
	case len(files) > 0:
		return "", fault.Errorf(backend.ErrDamaged,
			"the team at %s has files but no commits; restore its folder %s from a backup", c.At, repo.TeamGraph)
	}
	err = c.team.Graph.Update(ctx, func(tx *graph.Tx) error {
		found, err := repo.ReadTeam(ctx, &tx.View)
		entry = Joined
		if err != nil || found.ID != "" {
			return err
		}
		entry = Started
		return tx.SetNote(repo.TeamNote, c.noteOf(held.ID))
	})
	return entry, err
}

func (c *Candidate) errMoving() error {
	return fault.Errorf(backend.ErrConflict, "another catalog is being moved to %s; try again when that is done, or "+
		"if it was cut short run 'portolan init --team' in that catalog again", c.At)
}
