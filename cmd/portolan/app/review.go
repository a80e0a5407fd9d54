package app

import (
	"cmp"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/graph"
	"portolan/internal/repo/proposal"
	"portolan/internal/review/changes"
	"portolan/internal/review/diffpage"
)

// This file is the part of diff that writes the review of a branch.

// review writes the page, and returns the merge that it shows. That is nil if there is none.
func (s *session) review(from, to backend.Reference) (*diffpage.Review, error) {
	if err := s.checkOutputs(""); err != nil {
		return nil, err
	}
	side := func(label string, ref backend.Reference) proposal.Side {
		return proposal.Side{Label: label, Ref: graph.Ref{Type: ref.Type, Name: ref.Name, Hash: graph.Hash(ref.Hash)}}
	}
	review, err := proposal.Review(s.ctx, s.repo, side(s.args[0], from), side(s.args[1], to))
	if err != nil {
		return nil, err
	}
	err = changes.WriteReview(s.flags.String("html"), review)
	if err != nil || !review.Merges {
		return nil, err
	}
	return review, nil
}

func printReview(p *output.Printer, r *diffpage.Review) {
	t := output.NewTable()
	addVerdict := func(v diffpage.Verdict) {
		for _, conflict := range v.Conflicts {
			t.Add(output.Bold, "", "conflict:", conflict)
		}
		for _, refusal := range v.Refusals {
			t.Add(output.Bold, "", "refused:", refusal)
		}
	}
	addVerdict(r.Verdict)
	for _, c := range r.Collections {
		if r.Ready {
			t.Add(output.Plain, "", c.Name, *cmp.Or(c.Version, new("is gone")))
		}
		addVerdict(c.Verdict)
		for _, gate := range c.Gates {
			if !gate.Passed {
				t.Add(output.Bold, "", "gate:", c.Name+" fails "+gate.Rule+": "+gate.Message)
			}
		}
	}
	if r.Ready {
		p.Linef("To merge what the page shows, run: %s", r.Command)
	} else {
		p.Linef("A merge would be refused.")
	}
	p.Table(t)
}
