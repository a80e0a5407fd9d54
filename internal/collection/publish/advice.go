package publish

import (
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/format/columns"
)

// This file has the notes that a publisher gets on a change that is in order.

// adviseUnchanged says why the files or the declarations have made no version.
func (p *Plan) adviseUnchanged() {
	for _, in := range p.Fresh {
		if in.Fields() != nil {
			p.job.Notef("%s has the same columns and rows as in %s, so it is not stored again; "+
				"--allow unchanged would store it", in.Name, p.Previous.Number)
		}
	}
	p.adviseDeclared(p.Base.Fields)
}

// advise says what a publisher would want to know of a version that is in order.
func (p *Plan) advise() {
	notef := p.job.Notef
	id, number := p.job.ID, p.version.Number
	for _, in := range p.Fresh {
		in.Advise(notef)
	}
	p.drafts.Advise(notef)
	p.adviseDeclared(p.fields)
	p.adviseEndedSources()
	if p.Base.Python && p.Writes == nil {
		notef("%s was written by the Python tool; from %s on, the table holds only its assets' rows and columns", id, number)
	}
	small := p.Options.Bump == backend.BumpPatch || p.Options.Bump == backend.BumpMinor
	if small && len(p.breaks) > 0 && !p.Options.Allows(backend.GuardBreak) {
		notef("a %s version was asked for, but the change is breaking, so it is %s; --allow break would overrule that",
			p.Options.Bump, number)
	}
	p.adviseOnNames()
}

// adviseOnNames speaks up about the names of columns that will surprise readers of the table.
func (p *Plan) adviseOnNames() {
	notef, main := p.job.Notef, columns.Primary(p.fields)
	for _, in := range p.Fresh {
		own := columns.Primary(in.Fields())
		if own != nil && own.Name != main.Name {
			notef("%s has its geometry in column %q, and other assets have theirs in %q, so each column is null "+
				"in some rows; rename one", in.Name, own.Name, main.Name)
		}
	}
	spellings := map[string]string{}
	for _, f := range p.fields {
		if other, taken := spellings[strings.ToLower(f.Name)]; taken {
			notef("columns %q and %q differ only by case, and engines such as DuckDB and Spark cannot tell them apart; "+
				"rename one", other, f.Name)
		}
		spellings[strings.ToLower(f.Name)] = f.Name
	}
}

// adviseDeclared speaks up about declarations that have had no effect.
func (p *Plan) adviseDeclared(fields []columns.Field) {
	declared := p.job.Rules.Columns
	for _, name := range declared.Unused(fields) {
		if len(fields) > 0 && !isFormerName(declared, name) {
			p.job.Notef("the column %q is declared, but %s has no such column; the nearest are: %s",
				name, p.job.ID, words.Nearest(name, columns.Names(fields)))
		}
	}
	for _, f := range fields {
		was := declared.Columns[f.Name].Was
		if was != "" && declared.Columns[was].Was == f.Name {
			p.job.Notef("%q and %q are declared as each other's former names, so each file's own name counts; "+
				"remove the declaration that is out of date", f.Name, was)
		}
		isNew := columns.Find(p.AfterFields, f.Name) == nil
		if isNew && f.FirstName == "" && columns.Find(p.AfterFields, was) != nil && columns.Find(fields, was) != nil {
			p.job.Notef("%q is a new column, and not %q renamed, because a file has both", f.Name, was)
		}
	}
}

func isFormerName(declared columns.Declarations, name string) bool {
	for _, d := range declared.Columns {
		if d.Was == name {
			return true
		}
	}
	return false
}

// adviseIncremental tells, once, the publisher of a large collection that changes little what storing
// only the changes would save.
func (p *Plan) adviseIncremental() {
	const leastRows, mostShare = 10_000, 0.1
	f, rows := p.notes.Features, p.version.Rows
	chosen := p.Selection.Incremental || p.Options.Input.Incremental != nil
	if chosen || f == nil || p.job.key() == nil || rows < leastRows {
		return
	}
	var stored, storedRows int64
	for _, in := range p.Fresh {
		if in.Fields() != nil {
			stored += in.Table().Size
			storedRows += in.Asset().Rows
		}
	}
	share := float64(f.Added+f.Changed) / float64(max(storedRows, 1))
	said := p.ws.Path(layout.Derived + "/" + p.job.ID.Href("advised-incremental.txt"))
	if storedRows < leastRows || share > mostShare {
		return
	}
	if _, err := os.Stat(said); err == nil {
		return
	}
	p.job.Notef("%s stored %s for %s; with --incremental it would have stored about %s", p.version.Number,
		humanize.Bytes(uint64(p.bytesStored())), words.Count(f.Added+f.Changed+f.Removed, "edited feature"),
		humanize.Bytes(uint64(share*float64(stored))))
	_ = durable.Replace(said, nil) // Without it, the advice is only given again.
}
