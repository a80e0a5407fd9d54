package infer

import (
	"strings"

	"portolan/internal/format/columns"
)

// Previous finds the columns of the current version under the names that a file gives them.
type Previous struct {
	exact, loose map[string]*columns.Field // loose has nil where two columns are alike
	declared     columns.Declarations
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// NewPrevious indexes the columns of the current version.
func NewPrevious(fields []columns.Field) Previous {
	p := Previous{exact: map[string]*columns.Field{}, loose: map[string]*columns.Field{}}
	for i := range fields {
		f := &fields[i]
		p.exact[f.Name] = f
		if f.Covering {
			continue
		}
		key := fold(f.Name)
		if _, taken := p.loose[key]; taken {
			f = nil
		}
		p.loose[key] = f
	}
	return p
}

func (p Previous) find(name string) *columns.Field {
	f := p.exact[name]
	if f != nil {
		return f
	}
	return p.loose[fold(name)]
}

// Declaring returns p with what the publisher has declared of the columns.
func (p Previous) Declaring(declared columns.Declarations) Previous {
	p.declared = declared
	return p
}

// Column starts a column with its declaration, and with the type that it had, if any.
func (p Previous) Column(name string) *Column {
	c := newColumn("")
	f := p.find(name)
	if f != nil {
		name = f.Name
	}
	if f != nil && f.Geometry == nil && !f.Settled.Untyped {
		c = newColumn(f.Type)
		c.settled = f.Settled
	}
	c.declare(p.declared.OfFile(name))
	return c
}

// Respell gives the previous spelling to each name that differs from it only by case or
// surrounding spaces, unless another of the names does too.
func (p Previous) Respell(names []string) {
	alike := map[string]int{}
	for _, name := range names {
		alike[fold(name)]++
	}
	for i, name := range names {
		f := p.find(name)
		if f != nil && alike[fold(name)] == 1 {
			names[i] = f.Name
		}
	}
}

// TypeOf returns the type of the column that has exactly that name, or "".
func (p Previous) TypeOf(name string) string {
	f := p.exact[name]
	if f == nil {
		return ""
	}
	return f.Type
}

// Has reports whether the current version has a column of that name.
func (p Previous) Has(name string) bool { return p.find(name) != nil }
