package service

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/format/infer"
	"portolan/internal/format/spool"
)

// Condition compares a column with a constant.
type Condition struct {
	Column, Operator, Value string
	number                  *big.Rat // It is nil unless the constant spells one.
	isText                  bool     // The constant is in quotes.
}

// Conditions must all hold. They are the filters that can be checked here, where a service cannot be trusted to.
type Conditions []Condition

var condition = regexp.MustCompile(
	`(?i)^\s*(?:([\p{L}_][\p{L}\p{N}_]*)|"([^"]+)")\s*(<>|!=|<=|>=|=|<|>)\s*` +
		`(?:'((?:[^']|'')*)'|(-?\d+(?:\.\d+)?))(\s+AND\b|\s*$)`)

// ParseConditions reads comparisons that are joined by AND. It returns nil for any other filter.
func ParseConditions(where string) (all Conditions) {
	for {
		m := condition.FindStringSubmatch(where)
		if m == nil {
			return nil
		}
		c := Condition{Column: m[1] + m[2], Operator: strings.Replace(m[3], "!=", "<>", 1)}
		c.Value = strings.ReplaceAll(m[4], "''", "'") + m[5]
		if plainNumber.MatchString(c.Value) {
			c.number, _ = new(big.Rat).SetString(c.Value)
		}
		c.isText = m[5] == ""
		all = append(all, c)
		where = where[len(m[0]):]
		if strings.TrimSpace(m[6]) == "" {
			return all
		}
	}
}

// Match reports whether a feature meets every condition. As in SQL, a null meets none.
func (all Conditions) Match(values []spool.Value) bool {
	for _, c := range all {
		at := slices.IndexFunc(values, func(v spool.Value) bool { return v.Name == c.Column })
		if at < 0 || values[at].IsNull() || !c.holds(values[at]) {
			return false
		}
	}
	return true
}

// plainNumber leaves out huge exponents, which would take long to compare.
var plainNumber = regexp.MustCompile(`^[-+]?\d+(\.\d*)?([eE][-+]?\d{1,3})?$`)

func (c Condition) holds(v spool.Value) bool {
	value := string(v.Text)
	order := cmp.Compare(value, c.Value)
	if !c.isText || c.number != nil && v.Kind == infer.Number {
		if !plainNumber.MatchString(value) {
			return false
		}
		number, _ := new(big.Rat).SetString(value)
		order = number.Cmp(c.number)
	}
	// Each operator has the signs of the orders that meet it, as "<>" has those of less and of greater.
	return strings.Contains(c.Operator, [...]string{"<", "=", ">"}[order+1])
}

// Check refuses a condition on a column that a layer lacks.
func (all Conditions) Check(columns []spool.Column) error {
	for _, c := range all {
		if !slices.ContainsFunc(columns, func(own spool.Column) bool { return own.Name == c.Column }) {
			return Invalidf("--where names %q, and the layer has no such column; check its spelling and its case", c.Column)
		}
	}
	return nil
}
