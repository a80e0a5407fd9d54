package backend

import (
	"slices"
	"strings"

	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
)

// Guard names a check that keeps a routine publish from doing harm.
type Guard string

// The guards, each with what it refuses.
const (
	GuardOverwrite  Guard = "overwrite"  // replacing a change that this catalog has not seen
	GuardDuplicate  Guard = "duplicate"  // a new asset that repeats the rows of another
	GuardBreak      Guard = "break"      // a number that understates a breaking change
	GuardWithdrawn  Guard = "withdrawn"  // the content of a withdrawn version
	GuardPurged     Guard = "purged"     // files or rows that were purged
	GuardRetired    Guard = "retired"    // a new version of a retired collection
	GuardUnreleased Guard = "unreleased" // discarding what an engine wrote
	GuardDiverged   Guard = "diverged"   // a new version while the remote has another history
	GuardUnchanged  Guard = "unchanged"  // storing a file again whose rows are as they were
	GuardEmpty      Guard = "empty"      // a source that has lost all its rows
	GuardSource     Guard = "source"     // fetching from an address that somebody else has named
)

var guards = []Guard{
	GuardOverwrite, GuardDuplicate, GuardBreak, GuardWithdrawn, GuardPurged,
	GuardRetired, GuardUnreleased, GuardDiverged, GuardUnchanged, GuardEmpty, GuardSource,
}

// Allows reports whether the options pass a guard. Force does not pass those that protect
// other people or credentials, because a job that always forces would do harm without anybody asking.
func (o PublishOptions) Allows(g Guard) bool {
	if slices.Contains(o.Allow, g) {
		return true
	}
	return o.Force && g != GuardOverwrite && g != GuardPurged && g != GuardSource
}

func validateGuards(allowed []Guard) error {
	for _, g := range allowed {
		if !slices.Contains(guards, g) {
			return fault.Errorf(ErrInvalid,
				"%q is not a guard; choose from %s", naming.Clip(string(g)), joinGuards(guards, ", "))
		}
	}
	return nil
}

func joinGuards(list []Guard, separator string) string {
	names := make([]string, len(list))
	for i, g := range list {
		names[i] = string(g)
	}
	return strings.Join(names, separator)
}

// Objection is why one guard refuses a version.
type Objection struct {
	Guard  Guard  `json:"guard"`
	Reason string `json:"reason"`
}

// Refusal is the error for a version that guards refuse. It lists them all. It matches
// [ErrInvalid] for GuardDuplicate and GuardBreak, and [ErrConflict] for the others.
type Refusal struct {
	Objections []Objection
}

func (r *Refusal) Error() string {
	var reasons []string
	var names []Guard
	for _, o := range r.Objections {
		reasons = append(reasons, o.Reason)
		if !slices.Contains(names, o.Guard) {
			names = append(names, o.Guard)
		}
	}
	advice := "to go ahead all the same, add --allow " + joinGuards(names, ",")
	if len(reasons) == 1 {
		return reasons[0] + "; " + advice
	}
	return "nothing was changed:\n- " + strings.Join(reasons, "\n- ") + "\n" + advice
}

// Is reports whether one of the objections is of an error's family.
func (r *Refusal) Is(family error) bool {
	return slices.ContainsFunc(r.Objections, func(o Objection) bool {
		if o.Guard == GuardDuplicate || o.Guard == GuardBreak {
			return family == ErrInvalid
		}
		return family == ErrConflict
	})
}
