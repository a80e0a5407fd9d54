package gates

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"portolan/internal/base/words"
	"portolan/internal/config/rules"
	"portolan/internal/format/columns"
	"portolan/internal/geo/validity"
	"portolan/internal/review/canon"
)

// A test returns what is wrong with a row, or "". One goroutine uses it.
type test func(at place, values []canon.Value) (fault string, _ error)

// rowRule is a rule that looks at each row.
type rowRule struct {
	name    string
	message string // This says what is wrong with the rows that break the rule.
	start   func() (_ test, finish func() error)
	tally   tally
}

// scan is the rules that look at rows, and the columns that they need.
type scan struct {
	rules  []*rowRule
	fields []columns.Field
	mu     sync.Mutex // This guards the rules' tallies.
}

// need returns where the values of some columns will be.
func (s *scan) need(fields ...columns.Field) (indexes []int) {
	for _, field := range fields {
		i := slices.IndexFunc(s.fields, func(f columns.Field) bool { return f.Name == field.Name })
		if i < 0 {
			i = len(s.fields)
			s.fields = append(s.fields, field)
		}
		indexes = append(indexes, i)
	}
	return indexes
}

func (s *scan) add(name, about string, start func() (test, func() error)) *rowRule {
	rule := &rowRule{name: name, message: about, start: start}
	s.rules = append(s.rules, rule)
	return rule
}

func (k *checker) checkRows(ctx context.Context) error {
	s, keys := &scan{}, newKeySet("", keyMemory)
	defer keys.close()
	k.planNotNull(s)
	uniqueRule, uniqueFields := k.planUnique(s, keys)
	k.planGeometry(s)
	k.planWithin(s)
	if len(s.rules) == 0 {
		return nil
	}
	if err := k.read(ctx, s); err != nil {
		return err
	}
	if uniqueRule != nil {
		if err := keys.repeats(ctx, &uniqueRule.tally); err != nil {
			return err
		}
	}
	for _, rule := range s.rules {
		if rule.tally.count == 0 {
			continue
		}
		key := k.keyFields()
		if rule == uniqueRule {
			key = uniqueFields
		}
		examples, err := k.describe(ctx, rule.tally.first, key)
		if err != nil {
			return err
		}
		k.fail(rule.name, rule.tally.count, rule.message+" in "+counted(rule.tally.count, "row"), examples...)
	}
	return nil
}

func (k *checker) planNotNull(s *scan) {
	fields := k.find(rules.NotNull, k.rules.NotNull)
	if len(fields) == 0 {
		return
	}
	indexes := s.need(fields...)
	faults := make([]string, len(fields))
	for i, field := range fields {
		faults[i] = strconv.Quote(field.Name) + " is null"
	}
	s.add(rules.NotNull, "a required value is null", func() (test, func() error) {
		var found []string
		return func(_ place, values []canon.Value) (string, error) {
			found = found[:0]
			for i, index := range indexes {
				if values[index] == nil {
					found = append(found, faults[i])
				}
			}
			return words.Few(found), nil
		}, nil
	})
}

func (k *checker) planUnique(s *scan, keys *keySet) (*rowRule, []columns.Field) {
	names := k.rules.Unique
	if k.rules.UniqueKey {
		names = k.Key
		if len(names) == 0 {
			k.fail(rules.Unique, 1,
				"the rule stands for the collection's key, and it has none; set its key, or name the columns in the rule")
		}
	}
	fields := k.find(rules.Unique, names)
	if len(fields) == 0 || len(fields) < len(names) {
		return nil, nil
	}
	indexes := s.need(fields...)
	about := fmt.Sprintf("the key %s is null or repeated", quoted(names))
	return s.add(rules.Unique, about, func() (test, func() error) {
		var key []byte
		batch := keys.batch()
		return func(at place, values []canon.Value) (string, error) {
			key = key[:0]
			for _, i := range indexes {
				if values[i] == nil {
					return "the key has a null", nil
				}
				key = canon.Append(key, values[i])
			}
			return "", batch.add(key, at)
		}, batch.flush
	}), fields
}

// A shapeTest returns what is wrong with a WKB geometry, or "". One goroutine uses it.
type shapeTest func(geometry []byte) (fault string)

func (s *scan) addShapeRule(name, about string, field *columns.Field, start func() shapeTest) {
	index := s.need(*field)[0]
	s.add(name, about, func() (test, func() error) {
		inspect := start()
		return func(_ place, values []canon.Value) (string, error) { return inspect(values[index]), nil }, nil
	})
}

func (k *checker) planGeometry(s *scan) {
	if !k.rules.Geometry {
		return
	}
	field := k.primary(rules.Geometry)
	if field != nil {
		const about = "the geometry is missing or not well-formed"
		s.addShapeRule(rules.Geometry, about, field, func() shapeTest { return validity.NewInspector().Inspect })
	}
}

func (k *checker) planWithin(s *scan) {
	box := k.rules.Within
	if box == nil {
		return
	}
	field := k.primary(rules.Within)
	if field == nil {
		return
	}
	if k.ToLonLat == nil {
		k.fail(rules.Within, 1, fmt.Sprintf("data in %s cannot be placed in longitude and latitude; "+
			"publish it with a CRS that can, or switch the rule off", field.Geometry.CRS))
		return
	}
	about := fmt.Sprintf("the geometry is not within [%s, %s, %s, %s]",
		number(box[0]), number(box[1]), number(box[2]), number(box[3]))
	s.addShapeRule(rules.Within, about, field, func() shapeTest { return validity.NewBox(*box, k.ToLonLat).Inspect })
}

// read gives each core a file, or a part of a large one.
func (k *checker) read(ctx context.Context, s *scan) error {
	const leastPart, mostWorkers = 10_000, 8
	workers := min(runtime.GOMAXPROCS(0), mostWorkers)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for file, f := range k.Data.Files {
		parts := max(1, min(int64(workers), f.Rows/leastPart))
		for part := range parts {
			from, to := f.Rows/parts*part, f.Rows/parts*(part+1)
			if part == parts-1 {
				to = math.MaxInt64
			}
			group.Go(func() error { return k.readPart(ctx, s, file, from, to) })
		}
	}
	return group.Wait()
}

func (k *checker) readPart(ctx context.Context, s *scan, file int, from, to int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	tests := make([]test, len(s.rules))
	finishes := make([]func() error, len(s.rules))
	tallies := make([]tally, len(s.rules))
	for i, rule := range s.rules {
		tests[i], finishes[i] = rule.start()
	}
	next := func(row int64) (int64, bool) { return max(row, from), row < to }
	err := canon.ReadSome(ctx, k.Data.Files[file], s.fields, next, func(row int64, values []canon.Value) error {
		for i, t := range tests {
			fault, err := t(placeOf(file, row), values)
			if err != nil {
				return err
			}
			if fault != "" {
				tallies[i].add(example{placeOf(file, row), fault})
			}
		}
		return nil
	})
	for _, finish := range finishes {
		if err == nil && finish != nil {
			err = finish()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, rule := range s.rules {
		rule.tally.merge(tallies[i])
	}
	return err
}
