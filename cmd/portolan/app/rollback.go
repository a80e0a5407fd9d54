package app

import (
	"time"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
)

func rollbackCommand() *command {
	return &command{
		name: "rollback", args: "COLLECTION VERSION", summary: "Make an earlier version the current one",
		details: "The versions that it leaves behind are withdrawn but kept, so it can go forward again.\n" +
			"It copies nothing and leaves your working files alone.",
		example: `portolan rollback parks 1.0.0 -m "1.1.0 lost the northern parks"`,
		flags:   []cli.Flag{reasonFlag()},
		run:     runRollback,
	}
}

func runRollback(s *session) (result, error) {
	if err := s.open(); err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	before := s.snapshotAtRest(id)
	r, err := s.backend.Rollback(s.ctx, id, s.args[1], backend.RollbackOptions{Reason: s.flags.String("message")})
	if !stands(err) {
		return result{}, err
	}
	data := struct {
		Collection backend.CollectionID `json:"collection"`
		Version    string               `json:"restored_version"`
		Created    time.Time            `json:"created"`
	}{id, r.Number, r.Created.UTC()}
	return result{data, func(p *output.Printer) {
		if before != 0 && before == r.SnapshotID {
			p.Linef("Nothing has changed: %s stays at %s. To withdraw that version, name the one to go back to.", id, r.Number)
		} else {
			p.Linef("Rolled back %s to %s, with %s.", id, r.Number, words.Count(r.Rows, "row"))
		}
	}}, err
}

// snapshotAtRest returns the current version's snapshot. It is zero if that is not known, or if an engine has
// written since.
func (s *session) snapshotAtRest(id backend.CollectionID) int64 {
	if s.workspace == nil {
		return 0
	}
	h, err := s.workspace.Load(s.ctx, id)
	if err != nil || h.Unreleased() {
		return 0
	}
	return h.CurrentID()
}
