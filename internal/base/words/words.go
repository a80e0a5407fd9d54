// Package words writes the parts of messages: counts, short lists, and the names that a
// mistyped one may have meant.
package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/xrash/smetrics"
)

const (
	shown       = 5   // A list has at most so many names.
	longestName = 256 // Comparing longer names would be slow.
)

// Count returns a number and a noun that agrees with it, such as "1,200 rows".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Nearest lists the few candidates closest to name, for use in a message.
func Nearest(name string, candidates []string) string {
	name = name[:min(len(name), longestName)]
	distances := make(map[string]int, len(candidates))
	for _, c := range candidates {
		distances[c] = distance(name, c)
	}
	sorted := slices.Clone(candidates)
	slices.SortStableFunc(sorted, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	sorted = slices.Compact(sorted)
	return strings.Join(sorted[:min(len(sorted), shown)], ", ")
}

// Close reports whether two names differ by no more than a slip or two.
func Close(a, b string) bool { return len(a) < longestName && distance(a, b) <= 2 }

// IsSlip reports whether name is known with one letter wrong, or two swapped. It is stricter than Close,
// which takes "notes" for "gates".
func IsSlip(name, known string) bool {
	letters := func(text string) []byte { return slices.Sorted(slices.Values([]byte(strings.ToLower(text)))) }
	return Close(name, known) && (distance(name, known) <= 1 || slices.Equal(letters(name), letters(known)))
}

// distance counts the letters that must be added, dropped or replaced to make one name of another, in any case.
func distance(a, b string) int {
	return smetrics.WagnerFischer(strings.ToLower(a), strings.ToLower(b), 1, 1, 1)
}

// Few lists the first few names and counts the rest.
func Few(names []string) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// UnknownCollection says that a collection does not exist, and which ones do.
func UnknownCollection[T ~string](name T, known []T) string {
	var names []string
	for _, k := range known {
		if k != name {
			names = append(names, string(k))
		}
	}
	if len(names) == 0 {
		return fmt.Sprintf(
			"collection %q was not found, and the catalog has none yet; make one with 'portolan publish'", name)
	}
	return fmt.Sprintf("collection %q was not found; the nearest that exist: %s", name, Nearest(string(name), names))
}

// Clip returns valid UTF-8 of about that many bytes at most, and shows where it was cut.
func Clip(text string, most int) string {
	if len(text) <= most {
		return strings.ToValidUTF8(text, "\ufffd")
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
