package featurediff

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"portolan/internal/geo"
	"portolan/internal/review/dataset"
	"portolan/internal/review/sorter"
	"portolan/internal/site/notes"
)

// defaultMemory keeps a process under 1 GB, though the collector lets the heap double.
const defaultMemory = 400 << 20

// Options are the optional inputs of Compare.
type Options struct {
	// Key is the columns that identify a feature. Without one, rows are matched by their
	// content, and so are only ever added or removed.
	Key []string

	Scratch string // Scratch is the folder for what does not fit in Memory. The default is the system's.
	Memory  int    // Memory is in bytes.

	// Visit is given the removed features in their old order, and then the added and the
	// changed in their new order.
	Visit func(Change) error
	// Sample, unless it is zero, has Visit given only about so many of each kind, chosen at random.
	Sample int64
	// Vertices, unless it is zero, says that the geometries are only drawn. Visit is then given about
	// so many of a geometry's vertices at most.
	Vertices int
}

// Result is what differs between two sets of rows.
type Result struct {
	notes.Features
	Columns  []ColumnCount // Columns lists those that changed, in the newer order, less the main geometry.
	Geometry int64         // Geometry counts the features whose main geometry changed.
	From, To Side
}

// Side is what was found in one of the sets, outside the files that both have.
type Side struct {
	Extent *geo.Extent // Extent holds the features that differ, in this side's CRS.
	Keys   KeyProblems
}

// Compare compares the columns that both sets have, and their main geometries.
//
// It sorts a hash of each row by a hash of its key, joins the two lists, and then reads
// again only the rows that found no equal.
func Compare(ctx context.Context, from, to dataset.Set, opts Options) (Result, error) {
	c, err := newComparison(from, to, opts)
	if err != nil {
		return Result{}, err
	}
	defer c.close()
	c.inTurn = c.from.hasHugeRows(ctx) || c.to.hasHugeRows(ctx)
	if err := c.onBoth(ctx, (*side).hash); err != nil {
		return Result{}, err
	}
	if err := c.join(ctx); err != nil {
		return Result{}, err
	}
	if opts.Sample > 0 {
		stepOf := func(count int64) uint64 { return uint64(max(1, count/opts.Sample)) }
		c.from.loneStep, c.to.loneStep = stepOf(c.result.Removed), stepOf(c.result.Added)
		c.from.pairStep, c.to.pairStep = stepOf(c.result.Changed), stepOf(c.result.Changed)
	}
	if err := c.onBoth(ctx, (*side).fetch); err != nil {
		return Result{}, err
	}
	if err := c.report(ctx); err != nil {
		return Result{}, err
	}
	c.result.From, c.result.To = c.from.result(), c.to.result()
	return c.result, nil
}

// comparison is one call of Compare.
type comparison struct {
	from, to *side
	names    []string // These columns are compared.
	main     int      // This is the main geometry's place among them, or -1.
	visit    func(Change) error
	result   Result
	inTurn   bool // The sides are read one after the other, to save memory.
}

func newComparison(from, to dataset.Set, opts Options) (*comparison, error) {
	const sortersAtOnce = 4
	budget := cmp.Or(max(opts.Memory, 0), defaultMemory) / sortersAtOnce
	newSide := func(name string, set dataset.Set) *side {
		empty := func() *sorter.Sorter { return sorter.New(opts.Scratch, budget) }
		return &side{
			name: name, files: set.Files, fields: Visible(set.Fields), whole: opts.Visit != nil,
			loneStep: 1, pairStep: 1, vertices: opts.Vertices,
			hashes: empty(), picks: empty(), fetched: empty(),
		}
	}
	c := &comparison{from: newSide("older", from), to: newSide("newer", to), visit: opts.Visit}
	return c, c.plan(opts.Key)
}

func (c *comparison) onBoth(ctx context.Context, do func(*side, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	if c.inTurn {
		group.SetLimit(1)
	}
	for _, s := range []*side{c.from, c.to} {
		group.Go(func() error {
			if c.inTurn {
				defer runtime.GC() // Otherwise the next reading's buffers would be added to this one's.
			}
			return do(s, ctx)
		})
	}
	return group.Wait()
}

func (c *comparison) close() {
	for _, s := range []*side{c.from, c.to} {
		s.hashes.Close()
		s.picks.Close()
		s.fetched.Close()
	}
}
