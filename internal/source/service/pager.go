package service

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/source/web"
)

// Pager reads all the pages of a query, as OGC's services offer them.
//
// A count cannot show that no feature was missed: if one is deleted and another added meanwhile, the
// pages shift and the count stays. So pages that go by offset are asked to overlap by one feature, which
// shows any shift and lets several be fetched at once. Pages behind other links are read twice.
type Pager struct {
	Query              *url.URL
	SizeKey, OffsetKey string // These name the parameters.
	StartAtZero        bool   // Even the first page is asked for by its offset.

	Get func(context.Context, *url.URL) (Page, error)
	// Keep may change the features.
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
	// These are the hashes of the first and the last feature so far, and the sum of those of all.
	firstHash, last, sum uint64
}

// Read passes each page to Keep, in order, and returns an error unless they were all the features.
func (p *Pager) Read(ctx context.Context) error {
	p.seed = maphash.MakeSeed()
	p.seen = map[uint64]int32{}
	p.Identified = true
	size, err := p.start(ctx)
	if err != nil {
		return err
	}
	p.stated = p.first.Matched
	isCounted := p.stated == Unknown && p.Count != nil
	if isCounted {
		p.stated, err = p.Count(ctx)
		if err != nil {
			return err
		}
	}
	if err := CheckCount(p.stated); err != nil {
		return err
	}
	if len(p.first.Features) > 0 {
		p.firstHash = p.hash(p.first.Features[0])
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
	err = p.checkCount()
	if err != nil || !isCounted || p.pages == 1 {
		return err
	}
	// The pages state no count, so only asking again shows that it has not changed.
	p.stated, err = p.Count(ctx)
	if err != nil {
		return err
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

func (p *Pager) hash(f Feature) uint64 {
	if f.ID != "" {
		return maphash.String(p.seed, f.ID)
	}
	return maphash.Bytes(p.seed, fmt.Append(slices.Clip(f.Shape), f.Values))
}

// take checks a page against those before it, and keeps it.
func (p *Pager) take(page Page) error {
	p.pages++
	if err := CheckPages(p.pages); err != nil {
		return err
	}
	switch {
	case page.Matched != Unknown && p.first.Matched != Unknown && page.Matched != p.first.Matched:
		return Unsteadyf("its count went from %d to %d while it was read", p.first.Matched, page.Matched)
	case page.System != p.first.System && len(page.Features) > 0:
		return ErrMixedSystems
	}
	for _, f := range page.Features {
		p.last = p.hash(f)
		earlier := p.seen[p.last]
		if earlier != 0 && (f.ID != "" || int(earlier) != p.pages) {
			return Unsteadyf("it sent a feature twice, because it is being edited, has no stable order or repeats an ID")
		}
		p.seen[p.last] = int32(p.pages)
		p.sum += p.last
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
