package featurediff

import (
	"context"
	"slices"

	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

// pool is the samples of several added sets that have the same columns. One search serves them all.
type pool struct {
	fields  []columns.Field
	samples []*sample
	values  int64 // This is how many values the samples have.

	// read fills in the rest.
	rows     []*sampledRow
	distinct []int             // This is how many different values the rows have in each field.
	bytes    []int             // This is how large their values are in each field.
	queries  map[string]*query // The keys stand for the columns that each is about.
}

// poolValues bounds the memory of a pool that has several samples.
const poolValues = 500_000

// addToPool adds a sample to the last pool that it fits in, or else starts one.
func addToPool(pools []*pool, s *sample) []*pool {
	fields := Visible(s.files[0].Fields)
	values := s.size() * int64(len(fields))
	for _, p := range slices.Backward(pools) {
		if p.values+values <= poolValues && slices.EqualFunc(p.fields, fields, sameColumn) {
			p.samples, p.values = append(p.samples, s), p.values+values
			return pools
		}
	}
	return append(pools, &pool{fields: fields, samples: []*sample{s}, values: values})
}

func sameColumn(a, b columns.Field) bool {
	return a.Name == b.Name && a.Settled.Counter == b.Settled.Counter && (a.Geometry == nil) == (b.Geometry == nil) &&
		canon.Alike(&a, &b) && slices.EqualFunc(a.Children, b.Children, sameColumn)
}

// read takes the samples, unless they have been taken.
func (p *pool) read(ctx context.Context) error {
	if p.queries != nil {
		return nil
	}
	p.queries = map[string]*query{}
	p.distinct, p.bytes = make([]int, len(p.fields)), make([]int, len(p.fields))
	for _, s := range p.samples {
		if err := p.take(ctx, s); err != nil {
			return err
		}
	}
	for i := range p.fields {
		seen := map[uint64]bool{}
		for _, row := range p.rows {
			seen[row.hashes[i]] = true
		}
		p.distinct[i] = len(seen)
	}
	return nil
}

// take reads the rows of one sample.
func (p *pool) take(ctx context.Context, s *sample) error {
	fields := Visible(s.files[0].Fields)
	hashers := make([]hasher, len(fields))
	for i := range fields {
		hashers[i] = newHasher(&fields[i], seedAt(i))
	}
	return s.each(ctx, fields, func(values []canon.Value) error {
		for i, v := range values {
			p.bytes[i] += len(v)
		}
		row, err := newSampledRow(hashers, values, mainOf(fields))
		s.rows, p.rows = append(s.rows, row), append(p.rows, row)
		return err
	})
}

// countIn gives each of the pool's samples its overlap with some files, and then lets go of their rows.
func (p *pool) countIn(ctx context.Context, carried []dataset.File, key []string) error {
	for at, f := range carried {
		if err := p.findIn(ctx, f, at, key); err != nil {
			return err
		}
	}
	counts := make([]int, len(carried))
	for _, s := range p.samples {
		s.conclude(carried, counts)
	}
	p.rows, p.queries = nil, nil
	return nil
}
