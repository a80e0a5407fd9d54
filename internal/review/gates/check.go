// Package gates checks a version against the rules that its catalog declares.
package gates

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"portolan/internal/base/words"
	"portolan/internal/config/rules"
	"portolan/internal/format/columns"
	"portolan/internal/review/dataset"
)

// Rules is what a version must satisfy.
type Rules = rules.Rules

// Candidate is a version that is about to be published.
type Candidate struct {
	Data         dataset.Set
	Rows         int64
	PreviousRows *int64 // PreviousRows is the last version's count, or nil if there is none.
	Breaks       []string
	Key          []string

	// ToLonLat places a vertex of the main geometry, and is nil if that cannot be done.
	// It is called from several goroutines at once.
	ToLonLat func(x, y float64) (lon, lat float64)
}

// Failure is a broken rule. Count is of the rows, columns or breaks at fault; for a rule
// on the number of rows it is how many are missing, too many, or changed.
type Failure struct {
	Rule     string   `json:"rule"`
	Count    int64    `json:"count"`
	Examples []string `json:"examples"`
	Message  string   `json:"message"`
}

const mostExamples = 5

// checker is one call of Check.
type checker struct {
	Candidate
	rules    Rules
	failures map[string]*Failure
}

// Check returns one failure for each rule that is broken, in the order of [rules.Names]. It
// reads only the columns that rules are about, and the key of its examples.
func Check(ctx context.Context, declared Rules, c Candidate) ([]Failure, error) {
	k := &checker{Candidate: c, rules: declared, failures: map[string]*Failure{}}
	k.find(rules.RequiredColumns, declared.RequiredColumns)
	k.checkCounts()
	k.checkCRS()
	breaks := int64(len(c.Breaks))
	if declared.NoBreaking && breaks > 0 {
		k.fail(rules.NoBreaking, breaks, "the version has "+counted(breaks, "breaking change"), c.Breaks...)
	}
	if err := k.checkRows(ctx); err != nil {
		return nil, err
	}
	failures := []Failure{}
	for _, name := range rules.Names {
		if f := k.failures[name]; f != nil {
			failures = append(failures, *f)
		}
	}
	return failures, nil
}

func (k *checker) fail(rule string, count int64, message string, examples ...string) {
	f := k.failures[rule]
	if f == nil {
		f = &Failure{Rule: rule, Examples: []string{}}
		k.failures[rule] = f
	} else {
		message = f.Message + "; " + message
	}
	f.Count, f.Message = f.Count+count, message
	f.Examples = append(f.Examples, examples[:min(len(examples), mostExamples-len(f.Examples))]...)
}

// find returns those of a rule's columns that exist, and fails it for the others.
func (k *checker) find(rule string, names []string) (found []columns.Field) {
	var missing, examples []string
	for _, name := range names {
		field := columns.Find(k.Data.Fields, name)
		if field != nil {
			found = append(found, *field)
			continue
		}
		missing = append(missing, strconv.Quote(name))
		if len(examples) < mostExamples {
			examples = append(examples, fmt.Sprintf("there is no column %q; %s", name, k.nearest(name)))
		}
	}
	n := int64(len(missing))
	if n > 0 {
		k.fail(rule, n, fmt.Sprintf("the data lacks %s: %s", counted(n, "column"), words.Few(missing)), examples...)
	}
	return found
}

func (k *checker) nearest(name string) string {
	if len(k.Data.Fields) == 0 {
		return "the version has no table"
	}
	return "the nearest are: " + words.Nearest(name, columns.Names(k.Data.Fields))
}

func (k *checker) checkCounts() {
	has := "the version has " + counted(k.Rows, "row")
	least := k.rules.MinRows
	if least != nil && k.Rows < *least {
		k.fail(rules.MinRows, *least-k.Rows, fmt.Sprintf("%s, and must have at least %d", has, *least))
	}
	most := k.rules.MaxRows
	if most != nil && k.Rows > *most {
		k.fail(rules.MaxRows, k.Rows-*most, fmt.Sprintf("%s, and may have at most %d", has, *most))
	}
	if k.rules.MaxRowChange == nil || k.PreviousRows == nil {
		return
	}
	// A change of exactly the limit must pass, though a limit such as 0.7 is not exact as a float.
	const slack = 1 + 1e-14
	was, limit := *k.PreviousRows, *k.rules.MaxRowChange
	change := max(k.Rows-was, was-k.Rows)
	if float64(change)*100 <= limit*float64(was)*slack {
		return
	}
	message := fmt.Sprintf("%s and the last had %d", has, was)
	if was > 0 { // The share is rounded up, so that it never reads as within the limit.
		message += fmt.Sprintf(", a change of %s%%", number(math.Ceil(float64(change)*1e4/float64(was))/100))
	}
	k.fail(rules.MaxRowChange, change, message+"; the limit is "+number(limit)+"%")
}

// primary returns the main geometry, and fails a rule if there is none.
func (k *checker) primary(rule string) *columns.Field {
	field := columns.Primary(k.Data.Fields)
	if field == nil {
		k.fail(rule, 1, "the data has no geometry column")
	}
	return field
}

func (k *checker) checkCRS() {
	if !k.rules.CRS.Known() {
		return
	}
	field := k.primary(rules.CRS)
	if field == nil || field.Geometry.CRS.Equal(k.rules.CRS) {
		return
	}
	var examples []string
	for _, f := range k.Data.Files {
		if columns.Find(f.Fields, field.Name) != nil {
			examples = append(examples, fmt.Sprintf("%s: column %q is in %s", f.Asset, field.Name, field.Geometry.CRS))
		}
	}
	message := fmt.Sprintf("the data is in %s, and must be in %s", field.Geometry.CRS, k.rules.CRS)
	k.fail(rules.CRS, 1, message, examples...)
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func quoted(names []string) string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = strconv.Quote(name)
	}
	return strings.Join(all, ", ")
}

func number(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
