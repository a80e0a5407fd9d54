package contents

import (
	"context"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/collection/state"
	"portolan/internal/config"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/review/gates"
)

// Rules are what the settings demand of one collection's versions.
type Rules struct {
	Gates gates.Rules
	Key   []string
	Own   bool // the settings name the collection, and not only the catalog
	// Fingerprint stands for the gates and the key. It is empty if there are no gates.
	Fingerprint string

	Columns columns.Declarations
}

// RulesOf reads a collection's rules.
func RulesOf(settings *config.Config, id backend.CollectionID) (r Rules, err error) {
	r.Gates, err = settings.Gates(id)
	if err != nil {
		return r, err
	}
	r.Columns, err = settings.Columns(id)
	if err != nil {
		return r, err
	}
	r.Key, err = settings.Key(id)
	if err != nil || r.Gates.Empty() {
		return r, err
	}
	r.Own = slices.Contains(settings.Configured(), id)
	var text []byte
	for _, scope := range []backend.CollectionID{"", id} {
		declared, err := settings.Declared(scope)
		if err != nil {
			return r, err
		}
		text = fmt.Append(text, declared)
	}
	r.Fingerprint = digest.Bytes(text)[:8]
	return r, nil
}

// Applies reports whether there are gates for the version. The catalog's are about rows, and
// mean nothing for a collection of rasters or documents.
func (v *Version) Applies(r Rules) bool {
	couldHaveRows := slices.ContainsFunc(v.Record.Assets, func(a state.Asset) bool {
		format := convert.Named(a.Name)
		return format != nil && format != convert.Raster
	})
	return !r.Gates.Empty() && (r.Own || couldHaveRows || len(v.Record.Fields) > 0)
}

// Failures returns the gates that the version fails.
func (v *Version) Failures(ctx context.Context, r Rules) ([]gates.Failure, error) {
	if !v.Applies(r) {
		return nil, nil
	}
	if v.unreadable != nil {
		return nil, v.unreadable
	}
	rows := v.Rows()
	candidate := gates.Candidate{Data: rows, Rows: v.Record.Rows(), ToLonLat: rows.ToLonLat(), Key: r.Key}
	if err := v.compareWithLast(ctx, &candidate); err != nil {
		return nil, err
	}
	return gates.Check(ctx, r.Gates, candidate)
}

// Pass returns a *gates.Refusal if the version fails a gate.
func (v *Version) Pass(ctx context.Context, r Rules) error {
	failures, err := v.Failures(ctx, r)
	if err != nil || len(failures) == 0 {
		return err
	}
	return &gates.Refusal{Subject: string(v.Head.ID) + " " + v.Number, Failures: failures}
}

// compareWithLast fills in what the gates ask of the version before. For one on a branch,
// that is the release that a merge would put it after.
func (v *Version) compareWithLast(ctx context.Context, candidate *gates.Candidate) (err error) {
	h, last := v.Head, v.Head.Snapshots[v.Parent]
	onBranch := h.Branch() != ""
	if onBranch {
		h, err = v.ws.Main.Load(ctx, h.ID)
		if err != nil {
			return err
		}
		last = h.Current
	} else {
		candidate.Breaks, candidate.PreviousRows = v.Record.Breaks, v.parentRows
	}

	if last != nil {
		was, err := Of(ctx, v.ws, h, h.EntryOf(last))
		if err != nil {
			return err
		}
		defer was.Close()
		if was.unreadable == nil {
			candidate.PreviousRows = new(was.Record.Rows())
		}
		if onBranch {
			candidate.Breaks = columns.Evolve(was.Record.Fields, columns.Clone(v.Record.Fields))
			candidate.Breaks = append(candidate.Breaks, was.Record.Assets.RasterBreaks(v.Record.Assets)...)
		}
	}
	follows := (last != nil && state.NumberOf(last) != v.Number) || (!onBranch && v.parentRows != nil)
	if v.Breaking && follows && len(candidate.Breaks) == 0 {
		candidate.Breaks = []string{"it is declared to be breaking"}
	}
	return nil
}
