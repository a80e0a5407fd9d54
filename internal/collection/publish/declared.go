package publish

import (
	"slices"

	"portolan/internal/base/words"
	"portolan/internal/format/columns"
)

// redescribes reports whether the version would say other things of its columns than its base does.
func (p *Plan) redescribes() bool {
	fields, err := p.Schema()
	if err != nil {
		return true // Planning the version reports that.
	}
	p.job.Rules.Columns.Describe(fields)
	return slices.ContainsFunc(fields, func(f columns.Field) bool {
		was := columns.Find(p.Base.Fields, f.Name)
		return was != nil && was.Meaning != f.Meaning
	})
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
