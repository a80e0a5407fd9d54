// Package threeway decides between two sides of a value, by what both last agreed on.
package threeway

import (
	"maps"
	"reflect"
	"slices"

	"portolan/backend"
)

// Verdict is what becomes of one value.
type Verdict int

// These are the verdicts.
const (
	KeepOurs Verdict = iota
	TakeTheirs
	Clash // Both sides have changed it, and the behavior takes neither.
)

// Judge merges one value three ways. was is what both sides last agreed on.
func Judge(was, ours, theirs any, behavior backend.Behavior) Verdict {
	switch {
	case reflect.DeepEqual(theirs, was) || reflect.DeepEqual(theirs, ours):
		return KeepOurs
	case reflect.DeepEqual(ours, was) || behavior == backend.Drop:
		return TakeTheirs
	case behavior == backend.Force:
		return KeepOurs
	}
	return Clash
}

// Changes judges each key. It returns the values to take, of which a zero one is a removal, and the keys that clash.
func Changes[M ~map[string]V, V any](was, ours, theirs M, behavior backend.Behavior) (take M, clashes []string) {
	take = M{}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(theirs))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		switch Judge(was[key], ours[key], theirs[key], behavior) {
		case TakeTheirs:
			take[key] = theirs[key]
		case Clash:
			clashes = append(clashes, key)
		}
	}
	return take, clashes
}
