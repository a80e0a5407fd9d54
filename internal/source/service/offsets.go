package service

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"portolan/internal/base/limits"
	"portolan/internal/base/parallel"
	"portolan/internal/source/web"
)

// This file reads pages by their offsets. Each starts with the last feature of the one before.

var errOffsets = Invalidf("the server ignores offsets, and sends its first page again, so not all features can be " +
	"had; publish it in parts with --where, or ask for a file")

// readUnlinked looks for more after a page that links to none, since not every server says that it has capped it.
func (p *Pager) readUnlinked(ctx context.Context, asked int) error {
	length := len(p.first.Features)
	if length < 2 || p.first.Matched == length && length != asked {
		return nil
	}
	err := p.readByOffset(ctx)
	hasNoOffsets := errors.Is(err, errOffsets) || web.HasStatus(err, http.StatusBadRequest)
	if hasNoOffsets && p.count == length && length != asked && p.stated <= length {
		return nil
	}
	return err
}

func (p *Pager) readByOffset(ctx context.Context) error {
	step := len(p.first.Features) - 1
	for {
		type slot struct {
			offset int
			Page
		}
		slots := []*slot{{offset: p.count - 1}}
		for offset := p.count - 1 + step; offset < p.stated-1 && len(slots) < limits.SourceRequests; offset += step {
			slots = append(slots, &slot{offset: offset})
		}
		err := parallel.Each(ctx, len(slots), slots, func(ctx context.Context, s *slot) (err error) {
			s.Page, err = p.Get(ctx, web.With(p.Query, p.OffsetKey, strconv.Itoa(s.offset)))
			return err
		})
		if err != nil {
			return err
		}
		for _, s := range slots {
			if s.offset != p.count-1 { // The page before was shorter than the first.
				break
			}
			err := p.takeOverlapping(s.Page)
			if err != nil || len(s.Features) == 1 { // The last page has only the feature that overlaps.
				return err
			}
		}
	}
}

func (p *Pager) takeOverlapping(page Page) error {
	switch {
	case len(page.Features) == 0:
		return Unsteadyf("a page after feature %d is empty", p.count)
	case p.hash(page.Features[0]) == p.last:
		page.Features = page.Features[1:]
		return p.take(page)
	case p.hash(page.Features[0]) == p.firstHash && len(page.Features) == len(p.first.Features):
		return errOffsets
	}
	return Unsteadyf("its pages shifted at feature %d, because it is being edited or has no stable order", p.count)
}
