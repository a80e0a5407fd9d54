// Package filter selects refs, commits and keys with the CEL expressions that
// Nessie's clients write.
package filter

import (
	"context"

	"cel.dev/cel-go/cel"

	"portolan/internal/base/limits"
	"portolan/internal/graph"
)

// Subject lists the variables that an expression may use.
type Subject []string

// These are the things that can be filtered.
var (
	Refs    = Subject{"ref", "refType", "refMeta", "commit"}
	Commits = Subject{"commit", "operations"}
	Entries = Subject{"entry"}
	Keys    = Subject{"key"}
)

// Variables are what an expression sees. A value may be a func() any, which is
// called only if the expression uses it.
type Variables = map[string]any

// Filter is a compiled expression. A nil one matches everything.
type Filter struct{ program cel.Program }

// Compile returns nil for an empty expression.
func Compile(expression string, subject Subject) (*Filter, error) {
	if expression == "" {
		return nil, nil
	}
	options := []cel.EnvOption{
		cel.ParserExpressionSizeLimit(limits.FilterBytes),
		cel.ParserRecursionLimit(limits.FilterDepth),
		cel.CrossTypeNumericComparisons(true),
	}
	for _, name := range subject {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, graph.Invalidf("the filter is not CEL over the variables %v: at character %d, %.300s",
			subject, max(0, first.Location.Column())+1, first.Message)
	}
	program, err := env.Program(tree, cel.CostLimit(limits.FilterCost), cel.InterruptCheckFrequency(100))
	if err != nil {
		return nil, graph.Invalidf("the filter cannot be used: %.300v", err)
	}
	return &Filter{program}, nil
}

// Match evaluates the filter.
func (f *Filter) Match(ctx context.Context, variables func() Variables) (bool, error) {
	if f == nil {
		return true, nil
	}
	value, _, err := f.program.ContextEval(ctx, variables())
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if err != nil {
		return false, graph.Invalidf("the filter failed: %.300v", err)
	}
	matches, isBool := value.Value().(bool)
	if !isBool {
		return false, graph.Invalidf("the filter gives a %s, and not true or false", value.Type().TypeName())
	}
	return matches, nil
}
