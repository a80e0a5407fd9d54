package rowset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"portolan/internal/review/dataset"
	"portolan/internal/review/sorter"
)

// sorterMemory is what each side of a match holds in memory. The rest goes to disk.
const sorterMemory = 128 << 20

// Picks are some rows of each of several files.
type Picks []*roaring.Bitmap

// NoPicks returns no rows of so many files.
func NoPicks(files int) Picks {
	picks := make(Picks, files)
	for i := range picks {
		picks[i] = roaring.New()
	}
	return picks
}

// Count returns how many rows there are.
func (p Picks) Count() (rows int64) {
	for _, picked := range p {
		rows += int64(picked.GetCardinality())
	}
	return rows
}

// Or returns the rows that either has.
func (p Picks) Or(other Picks) Picks {
	both := make(Picks, len(p))
	for i := range p {
		both[i] = roaring.Or(p[i], other[i])
	}
	return both
}

// Of returns the files with no rows but the picked ones.
func (p Picks) Of(files []dataset.File) []dataset.File {
	picked := make([]dataset.File, len(files))
	for i, f := range files {
		picked[i] = f.Only(p[i])
	}
	return picked
}

// OfHashes is Of for files of hashes. It leaves out those that have no picked row.
func (p Picks) OfHashes(files []Hashes) (picked []Hashes) {
	for i, h := range files {
		if !p[i].IsEmpty() {
			picked = append(picked, h.Only(p[i]))
		}
	}
	return picked
}

// Difference is how two sets of rows differ. A row that repeats counts as often as it is there.
type Difference struct {
	Gone  Picks // of the older files
	Added Picks // of the newer files
	// Recent are those of the newer rows that the older set has too, but not in its first file.
	Recent Picks
}

// An item in a match is ordered by the first half of a row's hash. Its data is the second half, and
// then the row's file and its place in that.
const halfBytes = hashBytes / 2

func placeOf(item *sorter.Item) (file int, row uint32) {
	return int(binary.BigEndian.Uint32(item.Data[halfBytes:])), binary.BigEndian.Uint32(item.Data[halfBytes+4:])
}

func (p Picks) add(item *sorter.Item) {
	file, row := placeOf(item)
	p[file].Add(row)
}

// Match compares two sets by their hashes. scratch is a folder for what does not fit in memory.
func Match(ctx context.Context, older, newer []Hashes, scratch string) (Difference, error) {
	d := Difference{Gone: NoPicks(len(older)), Added: NoPicks(len(newer)), Recent: NoPicks(len(newer))}
	from, to, err := sortBoth(ctx, older, newer, scratch, addRow)
	if err != nil {
		return d, err
	}
	defer from.Close()
	defer to.Close()
	for from.More || to.More {
		order := compareHeads(from, to, halfBytes)
		switch {
		case order < 0:
			d.Gone.add(&from.Item)
			from.Advance()
		case order > 0:
			d.Added.add(&to.Item)
			to.Advance()
		default:
			if file, _ := placeOf(&from.Item); file > 0 {
				d.Recent.add(&to.Item)
			}
			from.Advance()
			to.Advance()
		}
	}
	return d, errors.Join(from.Err, to.Err)
}

// adder puts an entry of a file of hashes in a sorter.
type adder func(s *sorter.Sorter, file int, row uint32, entry []byte) error

func addRow(s *sorter.Sorter, file int, row uint32, entry []byte) error {
	var data [halfBytes + 8]byte
	copy(data[:], entry[halfBytes:hashBytes])
	binary.BigEndian.PutUint32(data[halfBytes:], uint32(file))
	binary.BigEndian.PutUint32(data[halfBytes+4:], row)
	return s.Add(binary.BigEndian.Uint64(entry), data[:])
}

// sortBoth returns sorters that the caller closes.
func sortBoth(ctx context.Context, older, newer []Hashes, scratch string, add adder) (_, _ *sorter.Sorter, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	fill := func(files []Hashes) *sorter.Sorter {
		s := sorter.New(scratch, sorterMemory)
		group.Go(func() error {
			for file, h := range files {
				err := h.each(ctx, func(row uint32, entry []byte) error { return add(s, file, row, entry) })
				if err != nil {
					return err
				}
			}
			return s.Finish()
		})
		return s
	}
	from, to := fill(older), fill(newer)
	if err := group.Wait(); err != nil {
		from.Close()
		to.Close()
		return nil, nil, err
	}
	return from, to, nil
}

// compareHeads compares two sorters' items by their orders and the start of their data. One that has
// ended comes last.
func compareHeads(a, b *sorter.Sorter, dataBytes int) int {
	switch {
	case !b.More:
		return -1
	case !a.More:
		return 1
	case a.Order != b.Order:
		return cmp.Compare(a.Order, b.Order)
	}
	return bytes.Compare(a.Data[:dataBytes], b.Data[:dataBytes])
}

// Changed counts the features that changed, given the rows that went and those that came. They are
// those whose key is on each side once.
func Changed(ctx context.Context, gone, added []Hashes, scratch string) (changed int64, err error) {
	from, to, err := sortBoth(ctx, gone, added, scratch, addKey)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	defer to.Close()
	for from.More && to.More {
		key := min(from.Order, to.Order)
		went, came := passKey(from, key), passKey(to, key)
		if went == 1 && came == 1 {
			changed++
		}
	}
	return changed, errors.Join(from.Err, to.Err)
}

func addKey(s *sorter.Sorter, _ int, _ uint32, entry []byte) error {
	if len(entry) == hashBytes || binary.BigEndian.Uint64(entry[hashBytes:]) == 0 {
		return nil
	}
	return s.Add(binary.BigEndian.Uint64(entry[hashBytes:]), nil)
}

// passKey moves past the items with a key, and counts them.
func passKey(s *sorter.Sorter, key uint64) (count int) {
	for ; s.More && s.Order == key; s.Advance() {
		count++
	}
	return count
}
