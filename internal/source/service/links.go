package service

import (
	"context"
	"net/url"
	"strings"

	"portolan/internal/base/limits"
	"portolan/internal/source/web"
)

// This file reads pages whose links do not show their offsets.

// readTwice follows the links, and then does so again to see that they lead to the same features.
func (p *Pager) readTwice(ctx context.Context) error {
	if err := p.follow(ctx, p.first, p.take); err != nil {
		return err
	}
	if err := p.checkCount(); err != nil {
		return err
	}
	var sum uint64
	add := func(page Page) error {
		for _, f := range page.Features {
			sum += p.hash(f)
		}
		return nil
	}
	first, err := p.Get(ctx, p.Query)
	if err != nil {
		return err
	}
	_ = add(first)
	err = p.follow(ctx, first, add)
	if err == nil && sum != p.sum {
		return Unsteadyf("two readings in a row gave other features")
	}
	return err
}

func (p *Pager) follow(ctx context.Context, page Page, visit func(Page) error) error {
	followed := map[string]bool{}
	for count := len(page.Features); page.Next != ""; count += len(page.Features) {
		if len(page.Features) == 0 && count >= p.stated { // Some servers link on from beyond the end.
			return nil
		}
		if followed[page.Next] || len(followed) >= limits.SourcePages {
			return Invalidf("its links go round in a circle, or past the limit of %d pages; ask for a file",
				limits.SourcePages)
		}
		followed[page.Next] = true
		next, err := p.resolve(page.Next)
		if err != nil {
			return err
		}
		page, err = p.Get(ctx, next)
		if err != nil {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	return nil
}

// resolve keeps a link on the source's own host. A server behind a proxy often links to its inner name.
func (p *Pager) resolve(link string) (*url.URL, error) {
	linked, err := p.Query.Parse(link)
	if err != nil {
		return nil, web.Garbled("the link to its next page is not an address")
	}
	next := *p.Query
	next.RawQuery = linked.RawQuery
	if strings.EqualFold(linked.Hostname(), next.Hostname()) {
		next.Path, next.RawPath = linked.Path, linked.RawPath
	}
	return &next, nil
}
