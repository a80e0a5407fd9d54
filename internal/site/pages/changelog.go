package pages

import (
	"fmt"
	"time"

	"portolan/internal/base/layout"
)

// Changelog returns CHANGELOG.md.
func (c Collection) Changelog() []byte {
	p := new(page)
	p.block("# %s: release notes", plain(c.Outline.Title))
	p.block("Newest first. %s describes the data, and %s lists every version's files.",
		link(layout.Readme, layout.Readme), link(layout.Versions, layout.Versions))
	noted := len(c.History.Entries) - c.Unnoted
	for i, e := range c.History.Entries {
		if i == noted {
			p.block("## Earlier versions")
			p.block("Each has its notes on its own page, which leads to the one before it. Start at %s. "+
				"Only those that are current, withdrawn or redacted are repeated here.",
				link(e.Number, layout.VersionPage(e.Number)))
		}
		if i < noted || e.Current || e.Withdrawn || e.Redacted != "" {
			p.entry(e)
		}
	}
	if len(c.History.Rollbacks) > 0 {
		p.block("## Rollbacks")
		p.list("", c.History.Rollbacks)
		p.WriteString("\n")
	}
	if len(c.History.Removed) > 0 {
		p.block("## Other versions")
	}
	for _, sentence := range c.History.Removed {
		p.prose(sentence)
	}
	return p.signed()
}

func (p *page) entry(e Entry) {
	state := ""
	if e.Withdrawn {
		state = " (withdrawn)"
	} else if e.Current {
		state = " (current)"
	}
	p.block("## %s - %s%s", plain(e.Number), e.Created.Format(time.DateOnly), state)
	p.prose(e.Message)
	for _, point := range e.Points {
		fmt.Fprintf(p, "- **%s**", point.Label)
		if point.Text != "" {
			p.WriteString(": " + plain(point.Text))
		}
		p.WriteString("\n")
		p.list("  ", point.Items)
	}
	p.WriteString("\n")
}

func (p *page) list(indent string, items []string) {
	for _, item := range items {
		p.WriteString(indent + "- " + plain(item) + "\n")
	}
}
