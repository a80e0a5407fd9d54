// Package rules reads the gates that a catalog's config declares. Package gates applies them.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/internal/base/words"
	"portolan/internal/geo/crs"
)

// These are the names of the rules.
const (
	RequiredColumns = "required_columns"
	NotNull         = "not_null"
	Unique          = "unique"
	MinRows         = "min_rows"
	MaxRows         = "max_rows"
	MaxRowChange    = "max_row_change"
	Geometry        = "geometry"
	Within          = "within"
	CRS             = "crs"
	NoBreaking      = "no_breaking"
)

// Names lists the rules, in the order in which failures are reported.
var Names = []string{
	RequiredColumns, NotNull, Unique, MinRows, MaxRows, MaxRowChange, Geometry, Within, CRS, NoBreaking,
}

// Rules is what a version must satisfy. A rule that has its zero value is off.
type Rules struct {
	RequiredColumns []string
	NotNull         []string
	Unique          []string // These columns are one key together.
	UniqueKey       bool     // If it is set, the collection's key stands in for Unique.
	MinRows         *int64
	MaxRows         *int64
	MaxRowChange    *float64 // It is in percent of the last version's rows.
	Geometry        bool
	Within          *[4]float64 // The order is west, south, east, north.
	CRS             crs.CRS
	NoBreaking      bool
}

// Empty reports whether every rule is off.
func (r Rules) Empty() bool { return len(r.Active()) == 0 }

// Set replaces a rule with what a config says of it. It returns the one way to write
// that value, which is false for a rule that is off.
func (r *Rules) Set(name string, node *yaml.Node) (plain any, err error) {
	on, isSwitch := readSwitch(node)
	emptyList := node.Kind == yaml.SequenceNode && len(node.Content) == 0
	off := (isSwitch && !on) || node.ShortTag() == "!!null" || emptyList
	switch name {
	case RequiredColumns:
		plain, err = set(&r.RequiredColumns, off, node, Columns)
	case NotNull:
		plain, err = set(&r.NotNull, off, node, Columns)
	case Unique:
		plain, err = set(&r.Unique, off || on, node, Columns)
		if on {
			plain = true
		}
		r.UniqueKey = on
	case MinRows:
		plain, err = set(&r.MinRows, off, node, readCount)
	case MaxRows:
		plain, err = set(&r.MaxRows, off, node, readCount)
	case MaxRowChange:
		plain, err = set(&r.MaxRowChange, off, node, readPercent)
		if r.MaxRowChange != nil {
			plain = number(*r.MaxRowChange) + "%"
		}
	case Geometry:
		plain, err = set(&r.Geometry, off, node, readOn)
	case Within:
		plain, err = set(&r.Within, off, node, readBox)
	case CRS:
		plain, err = set(&r.CRS, off, node, readCRS)
		if !off {
			plain = strings.TrimSpace(node.Value)
		}
	case NoBreaking:
		plain, err = set(&r.NoBreaking, off, node, readOn)
	default:
		return nil, fmt.Errorf("there is no gate %.80q; the nearest are: %s", name, words.Nearest(name, Names))
	}
	if err != nil {
		return nil, fmt.Errorf("the gate %s: %w", name, err)
	}
	return plain, nil
}

func set[T any](field *T, off bool, node *yaml.Node, read func(*yaml.Node) (T, error)) (_ any, err error) {
	if off {
		*field = *new(T)
		return false, nil
	}
	*field, err = read(node)
	return *field, err
}

// Active returns the names of the rules that are on, in the order of Names.
func (r Rules) Active() []string {
	on := map[string]bool{
		RequiredColumns: len(r.RequiredColumns) > 0,
		NotNull:         len(r.NotNull) > 0,
		Unique:          len(r.Unique) > 0 || r.UniqueKey,
		MinRows:         r.MinRows != nil,
		MaxRows:         r.MaxRows != nil,
		MaxRowChange:    r.MaxRowChange != nil,
		Geometry:        r.Geometry,
		Within:          r.Within != nil,
		CRS:             r.CRS.Known(),
		NoBreaking:      r.NoBreaking,
	}
	return slices.DeleteFunc(slices.Clone(Names), func(name string) bool { return !on[name] })
}
