package ledger

import (
	"maps"
	"slices"
	"strings"

	"portolan/internal/base/digest"
	"portolan/internal/base/limits"
)

// Traces is what is remembered of the assets that a pruned version changed or removed. It
// holds only hashes, as words of the form NAME:HASH:HASH, so that it gives no name away.
// It is empty if nothing is known.
type Traces string

// The words that stand for no asset.
const (
	noTraces   = "-" // The version changed nothing.
	moreTraces = "+" // The version changed more assets than are listed.
)

// NewTraces records assets, each by its name, with the hashes that it is known by. A removed
// asset has none.
func NewTraces(assets map[string][]string) Traces {
	if len(assets) == 0 {
		return noTraces
	}
	var traces []string
	for _, name := range slices.Sorted(maps.Keys(assets)) {
		if len(traces) == limits.TracedAssets {
			traces = append(traces, moreTraces)
			break
		}
		parts := append([]string{nameHash(name)}, assets[name]...)
		traces = append(traces, strings.Join(parts, ":"))
	}
	return Traces(strings.Join(traces, " "))
}

func nameHash(name string) string { return digest.Bytes([]byte(name))[:8] }

// Whole reports whether every asset that the version changed is listed.
func (t Traces) Whole() bool { return t != "" && !strings.HasSuffix(string(t), moreTraces) }

// Of returns an asset's hashes, and whether the version is known to have changed it.
func (t Traces) Of(name string) (hashes []string, listed bool) {
	wanted := nameHash(name)
	for trace := range strings.FieldsSeq(string(t)) {
		parts := strings.Split(trace, ":")
		if parts[0] == wanted {
			return parts[1:], true
		}
	}
	return nil, false
}

// Hashes returns the hashes of all the listed assets.
func (t Traces) Hashes() (hashes []string) {
	for trace := range strings.FieldsSeq(string(t)) {
		hashes = append(hashes, strings.Split(trace, ":")[1:]...)
	}
	return hashes
}

// Leftovers returns the hashes of the assets that the first version of a line had, as far as
// pruned versions brought them. The line is newest first.
func (l Ledger) Leftovers() (hashes []string) {
	replaced := map[string]bool{}
	for _, entry := range l {
		if entry.Kept() {
			break
		}
		for trace := range strings.FieldsSeq(string(entry.Files)) {
			parts := strings.Split(trace, ":")
			if !replaced[parts[0]] {
				hashes = append(hashes, parts[1:]...)
			}
			replaced[parts[0]] = true
		}
		if !entry.Files.Whole() {
			break
		}
	}
	return hashes
}
