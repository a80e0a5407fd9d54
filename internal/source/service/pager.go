package service

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/base/limits"
	"portolan/internal/base/parallel"
	"portolan/internal/source/web"
)

// Unknown stands for a count that a service does not state.
const Unknown = -1

// Count reads a count, which may be in quotes. Anything else is [Unknown].
func Count(text string) int {
	n, err := strconv.Atoi(strings.Trim(text, `"`))
	if err != nil || n < 0 {
		return Unknown
	}
	return n
}

// LastingID returns a feature's ID, or "" for one that GeoServer makes up anew for each reply.
func LastingID(id string) string {
	if strings.Contains(id, ".fid-") {
		return ""
	}
	return id
}

// Page is one reply of a service.
type Page struct {
	Features []Feature
	Matched  int    // It counts the features of all the pages, or is Unknown.
	Next     string // It is the link to the next page, or empty.
	Context  string // It is what all the pages must agree on, such as their CRS.
}

// Pager reads all the pages of a query, as OGC's services offer them.
//
// A count cannot show that no feature was missed: if one is deleted and another added meanwhile, the
// pages shift and the count stays. So pages that go by offset are asked to overlap by one feature, which
// shows any shift and lets several be fetched at once. Pages behind other links are read twice.
type Pager struct {
	Query              *url.URL
	SizeKey, OffsetKey string // These name the parameters.
	StartAtZero        bool   // Even the first page is asked for by its offset.

	Get  func(context.Context, *url.URL) (Page, error)
	Keep func(Page) error
	// Count asks for the count where the pages do not state it. It may be nil.
	Count func(context.Context) (int, error)
	Sink  *Sink

	// Identified says, after Read, that every feature has an ID of its own.
	Identified bool

	seed         maphash.Seed
	seen         map[uint64]int32 // It has the page of each feature.
	first        Page
	pages, count int
	stated       int
	last, sum    uint64 // These are the hash of the last feature, and the sum of those of all.
}

// Read passes each page to Keep, in order, and returns an error unless they were all the features.
func (p *Pager) Read(ctx context.Context) error {
	p.seed, p.seen, p.Identified = maphash.MakeSeed(), map[uint64]int32{}, true
	size, err := p.start(ctx)
	if err != nil {
		return err
	}
	p.stated = p.first.Matched
	isCounted := p.stated == Unknown && p.Count != nil
	if isCounted {
		p.stated, err = p.Count(ctx)
	}
	if err = errors.Join(err, CheckCount(p.stated)); err != nil {
		return err
	}
	if err := p.take(p.first); err != nil {
		return err
	}
	if isCounted && p.stated == p.count && p.count > 0 { // Some servers count no further than one page.
		p.stated, isCounted = Unknown, false
	}
	if err := p.readRest(ctx, size); err != nil {
		return err
	}
	if isCounted {
		return p.checkCountAgain(ctx)
	}
	return p.checkCount()
}

// start gets the first page. Servers may refuse a size that is too large for them, and not only cap it.
func (p *Pager) start(ctx context.Context) (size int, err error) {
	for _, size = range []int{5000, 1000, 100, 0} {
		query := p.Query
		if size > 0 {
			query = web.With(query, p.SizeKey, strconv.Itoa(size))
		}
		if size > 0 && p.StartAtZero {
			query = web.With(query, p.OffsetKey, "0")
		}
		p.first, err = p.Get(ctx, query)
		if !web.MayBeTooMuch(err) {
			p.Query = query
			break
		}
	}
	return size, err
}

func (p *Pager) readRest(ctx context.Context, asked int) error {
	length := len(p.first.Features)
	if p.first.Next == "" {
		return p.readUnlinked(ctx, asked)
	}
	next, err := p.resolve(p.first.Next)
	if err != nil {
		return err
	}
	for key, values := range next.Query() {
		isOffset := strings.EqualFold(key, "offset") || strings.EqualFold(key, "startindex")
		if isOffset && values[0] == strconv.Itoa(length) && length > 1 {
			p.OffsetKey = key
			return p.readByOffset(ctx)
		}
	}
	return p.readTwice(ctx)
}

// readUnlinked looks for more after a page that links to none, since not every server says that it has capped it.
func (p *Pager) readUnlinked(ctx context.Context, asked int) error {
	length := len(p.first.Features)
	if length < 2 || p.first.Matched == length && length != asked {
		return nil
	}
	err := p.readByOffset(ctx)
	refusal, _ := errors.AsType[*web.Failure](err)
	hasNoOffsets := errors.Is(err, errOffsets) || refusal != nil && refusal.Status == http.StatusBadRequest
	if hasNoOffsets && p.count == length && length != asked && p.stated <= length {
		return nil
	}
	return err
}

var errOffsets = Invalidf("the server ignores offsets, and sends its first page again, so not all features can be " +
	"had; publish it in parts with --where, or ask for a file")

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
			if err := p.takeOverlapping(s.Page); err != nil || len(s.Features) == 1 {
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
	case p.hash(page.Features[0]) == p.hash(p.first.Features[0]) && len(page.Features) == len(p.first.Features):
		return errOffsets
	}
	return Unsteadyf("its pages shifted at feature %d, because it is being edited or has no stable order", p.count)
}

func (p *Pager) hash(f Feature) uint64 {
	if f.ID != "" {
		return maphash.String(p.seed, f.ID)
	}
	return maphash.Bytes(p.seed, fmt.Append(slices.Clip(f.Shape), f.Values))
}

// take checks a page against those before it, and keeps it.
func (p *Pager) take(page Page) error {
	p.pages++
	switch {
	case p.pages > limits.SourcePages:
		return Invalidf("it has more than the limit of %d pages; publish it in parts with --where", limits.SourcePages)
	case page.Matched != Unknown && p.first.Matched != Unknown && page.Matched != p.first.Matched:
		return Unsteadyf("its count went from %d to %d while it was read", p.first.Matched, page.Matched)
	case page.Context != p.first.Context && len(page.Features) > 0:
		return Unsteadyf("its pages are in different coordinate systems")
	}
	for _, f := range page.Features {
		p.last = p.hash(f)
		earlier := p.seen[p.last]
		if earlier != 0 && (f.ID != "" || int(earlier) != p.pages) {
			return Unsteadyf("it sent a feature twice, because it is being edited, has no stable order or repeats an ID")
		}
		p.seen[p.last], p.sum = int32(p.pages), p.sum+p.last
		p.Identified = p.Identified && f.ID != ""
	}
	p.count += len(page.Features)
	if err := CheckCount(p.count); err != nil {
		return err
	}
	err := p.Keep(page)
	p.Sink.Progress(int64(p.count), int64(p.stated), p.Sink.Size)
	return err
}

func (p *Pager) checkCount() error {
	if p.stated == Unknown && p.count == 0 {
		return Unsteadyf("it sent no features, and does not state that it has none")
	}
	if p.stated != Unknown && p.stated != p.count {
		return Unsteadyf("it states %d features, and sent %d", p.stated, p.count)
	}
	return nil
}

func (p *Pager) checkCountAgain(ctx context.Context) error {
	if err := p.checkCount(); err != nil || p.pages == 1 {
		return err
	}
	var err error
	p.stated, err = p.Count(ctx)
	if err != nil {
		return err
	}
	return p.checkCount()
}
