// Package banned recognises the rows and the features that a purge has deleted, in whatever format they come back.
//
// A purge cannot know which of a file's rows were the cause. So rows count as back only if
// all those return that the purged file alone had, and an export without one of them passes.
// A trace is a list of words. One that starts with '=' stands for all the rows of a file, and
// any other lists, with commas between, the hashes of the rows that only that file had.
package banned

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/base/limits"
	"portolan/internal/catalog/ledger"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
)

// hashes are those of rows, sorted. They are cut to 48 bits, to keep traces short.
type hashes []uint64

func hashesOf(ctx context.Context, set dataset.Set) (all hashes, err error) {
	err = featurediff.RowHashes(ctx, set, func(hash uint64) {
		if hash != 0 { // a row of nulls tells nothing
			all = append(all, hash>>16)
		}
	})
	slices.Sort(all)
	return all, err
}

func (h hashes) has(hash uint64) bool {
	_, found := slices.BinarySearch(h, hash)
	return found
}

// whole returns the word that stands for all the rows, in any order.
func (h hashes) whole() string {
	var sum uint64
	for _, hash := range h {
		sum += hash
	}
	return fmt.Sprintf("=%x.%x", len(h), sum)
}

// parseList is the reverse of listOf. It returns nil for any other word.
func parseList(word string) (listed hashes) {
	for text := range strings.SplitSeq(word, ",") {
		hash, err := strconv.ParseUint(text, 16, 64)
		if err != nil {
			return nil
		}
		listed = append(listed, hash)
	}
	return listed
}

func each(set dataset.Set) (single []dataset.Set) {
	for _, f := range set.Files {
		single = append(single, dataset.Set{Fields: set.Fields, Files: []dataset.File{f}})
	}
	return single
}

// Trace returns what to remember of the files that go, given the rows that stay.
func Trace(ctx context.Context, going []dataset.Set, staying dataset.Set) (string, error) {
	if len(going) == 0 {
		return "", nil
	}
	kept, err := hashesOf(ctx, staying)
	if err != nil {
		return "", err
	}
	var words []string
	room := limits.PurgedRows
	for _, set := range going {
		for _, file := range each(set) {
			all, err := hashesOf(ctx, file)
			if err != nil {
				return "", err
			}
			whole := all.whole()
			own := slices.Compact(slices.DeleteFunc(all, kept.has))
			if len(own) > room || (len(own) > 0 && hasOwnColumn(file, staying)) {
				words = append(words, whole)
			} else if len(own) > 0 {
				words = append(words, listOf(own))
				room -= len(own)
			}
		}
	}
	return strings.Join(words, " "), nil
}

// hasOwnColumn reports whether a file has a column that the staying rows lack. Its rows must
// then not be listed: a trace is public, and whoever knows the rest of a row could try values
// for that column until the hash fits.
func hasOwnColumn(file, staying dataset.Set) bool {
	columns := featurediff.Visible(file.Files[0].Fields)
	return slices.Contains(featurediff.Counterparts(featurediff.Visible(staying.Fields), columns), -1)
}

func listOf(h hashes) string {
	texts := make([]string, len(h))
	for i, hash := range h {
		texts[i] = strconv.FormatUint(hash, 16)
	}
	return strings.Join(texts, ",")
}

// Returned is an asset that has purged rows.
type Returned struct {
	Asset   string
	Reason  string // of the purge
	Feature string // its key, if that is what was purged
}

// Find returns the files of changed that have what a purge deleted. Rows that current has
// too were let back in before, and do not count.
func Find(ctx context.Context, marks ledger.Marks, changed, current dataset.Set) (found []Returned, err error) {
	reasons := map[string]string{}
	for _, mark := range marks {
		for word := range strings.FieldsSeq(mark.Rows) {
			reasons[word] = mark.Reason
		}
	}
	back, err := match(ctx, reasons, changed)
	if err != nil || len(back) == 0 {
		return nil, err
	}
	allowed, err := match(ctx, reasons, current)
	if err != nil {
		return nil, err
	}
	for _, word := range slices.Sorted(maps.Keys(back)) {
		if allowed[word] == "" {
			found = append(found, Returned{Asset: back[word], Reason: reasons[word]})
		}
	}
	return found, nil
}

// match returns, for each word that the files match, the name of an asset that has a part in
// that. The rows of a list may be spread over several files.
func match(ctx context.Context, words map[string]string, set dataset.Set) (map[string]string, error) {
	if len(words) == 0 {
		return nil, nil
	}
	lacking := map[string]hashes{} // These are the rows of each list that no file has had yet.
	for word := range words {
		lacking[word] = parseList(word)
	}
	assets := map[string]string{}
	for _, file := range each(set) {
		all, err := hashesOf(ctx, file)
		if err != nil {
			return nil, err
		}
		whole := all.whole()
		for word, listed := range lacking {
			lacking[word] = slices.DeleteFunc(listed, all.has)
			if word == whole || (len(listed) > 0 && len(lacking[word]) == 0) {
				assets[word] = file.Files[0].Asset
			}
		}
	}
	return assets, nil
}
