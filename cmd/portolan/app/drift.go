package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/collection/syncer"
	"portolan/internal/collection/verify"
	"portolan/internal/review/gates"
	"portolan/internal/site/catalogs"
)

func driftCommand() *command {
	return &command{
		name: "drift", args: "[COLLECTION]", summary: "Compare the catalog with its remote",
		details: "It changes nothing. A remote that cannot be reached is an error.",
		example: "portolan drift --exit-code",
		flags:   []cli.Flag{boolFlag("exit-code", "exit with 1 if there is drift")},
		run:     runDrift,
	}
}

var errDrift = errors.New("the catalog and its remote differ")

type collectionDrift struct {
	Collection    backend.CollectionID `json:"collection"`
	HasDrift      bool                 `json:"has_drift"`
	State         backend.DriftState   `json:"state"`
	LocalVersion  *string              `json:"local_version"`
	RemoteVersion *string              `json:"remote_version"`
	Message       string               `json:"message"`
}

func runDrift(s *session) (result, error) {
	data := struct {
		HasDrift    bool              `json:"has_drift"`
		Collections []collectionDrift `json:"collections"`
	}{Collections: []collectionDrift{}}
	drifts := map[backend.CollectionID]backend.Drift{}
	err := s.eachCollection(func(ctx context.Context, id backend.CollectionID) (err error) {
		drifts[id], err = s.backend.CheckDrift(ctx, id)
		return err
	})
	if err != nil { // A partial result could say that there is no drift.
		return result{}, err
	}
	t := output.NewTable("COLLECTION", "LOCAL", "REMOTE", "STATE")
	for _, id := range slices.Sorted(maps.Keys(drifts)) {
		d := drifts[id]
		data.HasDrift = data.HasDrift || d.HasDrift()
		data.Collections = append(data.Collections, collectionDrift{
			id, d.HasDrift(), d.State, orNull(d.LocalVersion), orNull(d.RemoteVersion), d.Message,
		})
		t.Add(output.Plain, string(id), cmp.Or(d.LocalVersion, "-"), cmp.Or(d.RemoteVersion, "-"), d.Message)
	}
	if data.HasDrift && s.flags.Bool("exit-code") {
		err = errDrift
	}
	return result{data, func(p *output.Printer) { p.Table(t) }}, err
}

// eachCollection opens the catalog, and visits the named collection or else all of
// them. A fault of one collection does not hold up the others. A collection is visited
// again if it is to do what all have put off for the catalogs above them.
func (s *session) eachCollection(visit catalogs.Visit) error {
	if err := s.loadCatalog(); err != nil {
		return err
	}
	if err := s.onDefault(); err != nil {
		return err
	}
	if err := s.openBackend(); err != nil {
		return err
	}
	if len(s.args) > 0 {
		return visit(s.ctx, collectionOf(s.args[0]))
	}
	ids, err := s.shared()
	tolerant := func(ctx context.Context, id backend.CollectionID) error {
		failure := visit(ctx, id)
		// Failures with one cause are told once.
		if failure != nil && (err == nil || !strings.Contains(err.Error(), failure.Error())) {
			err = errors.Join(err, failure)
		}
		if isOfOneCollection(failure) {
			return nil
		}
		return failure // A remote that is down, say, would fail for each in turn.
	}
	stopped := catalogs.Each(s.ctx, ids, tolerant, tolerant)
	if err != nil { // It has what stopped the visits too.
		return err
	}
	return stopped
}

// verifyEach calls visit, which verifies a collection with opts, for each of ids until it fails.
func (s *session) verifyEach(ids []backend.CollectionID, opts backend.VerifyOptions, visit catalogs.Visit) error {
	if s.workspace == nil {
		return s.changeEach(ids, visit, false)
	}
	return verify.Each(s.ctx, s.workspace, ids, opts, visit)
}

// shared returns the collections that have, or had, a version here or on the remote.
func (s *session) shared() ([]backend.CollectionID, error) {
	switch {
	case s.workspace == nil:
		return s.collections()
	case s.flags.Bool("force"): // A forced sync replaces only what the catalog has.
		return s.workspace.Issued(s.ctx)
	}
	return syncer.Shared(s.ctx, s.workspace)
}

func isOfOneCollection(err error) bool {
	return errors.Is(err, gates.ErrFailed) || errors.Is(err, backend.ErrConflict) || errors.Is(err, backend.ErrDamaged)
}
