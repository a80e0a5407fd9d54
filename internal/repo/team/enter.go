package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/graph/kv/packs"
	"portolan/internal/remote/store"
	"portolan/internal/repo"
	"portolan/internal/site/tree"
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

// claimKey is the file that decides, among those who start at once, whose team an address gets.
const claimKey = "portolan-team.json"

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
	if config.Overlap(at, own) {
		return nil, fault.Errorf(backend.ErrInvalid, "the team's address %s overlaps the catalog's folder %s; choose a "+
			"separate folder, and mind that a relative path starts at the catalog", at, settings.Root)
	}
	c := &Candidate{At: at, settings: settings, opts: opts}
	c.inTeam, err = settings.InTeam(at)
	if err != nil {
		return nil, err
	}
	if _, err := c.inTeam.Checked(config.Remote); err != nil {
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

func (c *Candidate) checkConditional(ctx context.Context) error {
	medium, err := packs.Bucket(ctx, c.At, c.settings.Iceberg())
	if err != nil {
		return err
	}
	defer medium.Close()
	if err := medium.Prepare(ctx); err != nil {
		return fmt.Errorf("the team's address cannot be used: %w", err)
	}
	return nil
}

// checkAbove refuses an address in the folders of a catalog, a remote or another team.
// The credentials may well not reach above the address, so a folder that cannot be read passes.
func (c *Candidate) checkAbove(ctx context.Context) error {
	start, err := config.FollowLinks(c.At)
	if err != nil {
		return err
	}
	for at, more := start, true; more; at, more = at.Parent() {
		above, err := c.team.Main.Warehouse.Open(ctx, at)
		if err != nil {
			return err
		}
		has := func(key string) bool {
			_, err := above.Stat(ctx, key)
			return err == nil
		}
		switch {
		case at.String() != start.String() && (has(claimKey) || has(layout.Config)):
			return fault.Errorf(backend.ErrInvalid,
				"%s is inside %s, which is another team's or a catalog's; choose a folder or a prefix of its own", c.At, at)
		case has(tree.RemoteTracker) || (has(layout.Catalog) && !has(layout.Config)):
			return fault.Errorf(backend.ErrInvalid,
				"%s is a catalog's remote, so a team at %s would be public; choose a private folder or bucket", at, c.At)
		}
	}
	return nil
}

// checkUnused refuses an address that belongs to something else, and one whose warehouse is not a team's.
func (c *Candidate) checkUnused(ctx context.Context) error {
	if err := c.checkAbove(ctx); err != nil {
		return err
	}
	files, err := c.files().List(ctx, workspace.TeamWarehouse)
	if err != nil {
		return err
	}
	_, notCatalog := c.files().Stat(ctx, layout.Config)
	// The claim is read last, because a colleague writes it first.
	claimed, err := store.ReadOptional(ctx, c.files(), claimKey)
	if err == nil && claimed == nil && (len(files) > 0 || notCatalog == nil) {
		return fault.Errorf(backend.ErrConflict,
			"%s has a catalog or a warehouse that is no team's; choose an empty folder or prefix", c.At)
	}
	return err
}

// claim returns the address's claim, which is a new one unless it had one.
func (c *Candidate) claim(ctx context.Context, mover string) (held claim, err error) {
	data, err := json.Marshal(claim{Format: repo.TeamFormat, ID: durable.Token(), Mover: mover})
	if err != nil {
		return held, err
	}
	err = store.Write(ctx, c.files(), claimKey, data, store.PutOptions{ContentType: mediatype.JSON, Expect: new("")})
	if errors.Is(err, store.ErrChanged) {
		data, err = store.Read(ctx, c.files(), claimKey)
	}
	if err != nil {
		return held, err
	}
	if json.Unmarshal(data, &held) != nil || held.ID == "" || held.Format > repo.TeamFormat {
		return held, fault.Errorf(backend.ErrConflict,
			"%s is damaged or in a newer format; upgrade portolan, or choose another address", c.files().Location(claimKey))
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
