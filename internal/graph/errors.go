package graph

import (
	"errors"
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/base/words"
)

// Code is the kind of a refusal, as Nessie's API names it.
type Code string

// These are the codes of Nessie's API.
const (
	BadRequest      Code = "BAD_REQUEST"
	RefNotFound     Code = "REFERENCE_NOT_FOUND"
	ContentNotFound Code = "CONTENT_NOT_FOUND"
	RefConflict     Code = "REFERENCE_CONFLICT"
	RefExists       Code = "REFERENCE_ALREADY_EXISTS"
)

// ErrMoved means that a branch no longer descends from the head that a change was
// planned against. The change must be planned again.
var ErrMoved = errors.New("the branch was reset")

// Error is a refusal. It matches the family of package backend that fits its code.
type Error struct {
	Code      Code
	Message   string
	Conflicts []Conflict // Only a RefConflict has them.
	Key       Key        // Only a ContentNotFound has one.
}

// Errorf returns a refusal.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf returns a refusal with the code BadRequest.
func Invalidf(format string, args ...any) error { return Errorf(BadRequest, format, args...) }

// HasCode reports whether an error is a refusal with that code.
func HasCode(err error, code Code) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Code == code
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error {
	switch e.Code {
	case RefNotFound, ContentNotFound:
		return backend.ErrNotFound
	case RefConflict, RefExists:
		return backend.ErrConflict
	}
	return backend.ErrInvalid
}

// ConflictType says why a change does not apply, as Nessie's API names it.
type ConflictType string

// These are the types of conflict.
const (
	KeyExists         ConflictType = "KEY_EXISTS"
	KeyDoesNotExist   ConflictType = "KEY_DOES_NOT_EXIST"
	PayloadDiffers    ConflictType = "PAYLOAD_DIFFERS"
	ContentIDDiffers  ConflictType = "CONTENT_ID_DIFFERS"
	ValueDiffers      ConflictType = "VALUE_DIFFERS"
	KeyConflict       ConflictType = "KEY_CONFLICT"
	NamespaceAbsent   ConflictType = "NAMESPACE_ABSENT"
	NotANamespace     ConflictType = "NOT_A_NAMESPACE"
	NamespaceNotEmpty ConflictType = "NAMESPACE_NOT_EMPTY"
	UnexpectedHash    ConflictType = "UNEXPECTED_HASH"
)

// Conflict is one reason why a change does not apply.
type Conflict struct {
	Type    ConflictType
	Key     Key
	Part    string // Part names a part of the content, if only that conflicts.
	Message string
	Feature *backend.FeatureConflict // Feature narrows that part to one feature. It may be nil.
}

var conflictPhrases = map[ConflictType]string{
	KeyExists:         "%s already exists",
	KeyDoesNotExist:   "%s does not exist",
	PayloadDiffers:    "%s is of another type",
	ContentIDDiffers:  "%s was dropped and made again",
	ValueDiffers:      "%s was changed by another commit",
	NamespaceAbsent:   "the namespace %s does not exist",
	NotANamespace:     "%s is not a namespace",
	NamespaceNotEmpty: "the namespace %s is not empty",
}

// ConflictOf returns a conflict with the usual message for its type.
func ConflictOf(t ConflictType, key Key) Conflict {
	return Conflict{Type: t, Key: key, Message: fmt.Sprintf(conflictPhrases[t], key)}
}

// Compare returns the conflict of finding one content where another was expected,
// or none. Either may be nil.
func Compare(key Key, expected, found *Content) []Conflict {
	t := ValueDiffers
	switch {
	case expected.Equal(found):
		return nil
	case expected == nil:
		t = KeyExists
	case found == nil:
		t = KeyDoesNotExist
	case expected.Type != found.Type:
		t = PayloadDiffers
	case expected.ID != found.ID:
		t = ContentIDDiffers
	}
	return []Conflict{ConflictOf(t, key)}
}

// Refuse returns the error for conflicts, or nil if there are none.
func Refuse(conflicts []Conflict) error {
	if len(conflicts) == 0 {
		return nil
	}
	messages := make([]string, len(conflicts))
	for i, c := range conflicts {
		messages[i] = c.Message
	}
	message := "nothing was changed, because " + strings.TrimSpace(words.Few(messages))
	return &Error{Code: RefConflict, Conflicts: conflicts, Message: message}
}

// OfNamespace reports whether the conflict is with the rules for namespaces, which
// no merge behavior overrules.
func (c Conflict) OfNamespace() bool {
	return c.Type == NamespaceAbsent || c.Type == NotANamespace || c.Type == NamespaceNotEmpty
}

// FirstConflict returns the first conflict that an error reports. Its type is empty if there is none.
func FirstConflict(err error) Conflict {
	refusal, ok := errors.AsType[*Error](err)
	if ok && len(refusal.Conflicts) > 0 {
		return refusal.Conflicts[0]
	}
	return Conflict{}
}

// IsOutdated reports whether a commit was refused because another has changed its keys, or reset its branch.
func IsOutdated(err error) bool {
	return errors.Is(err, ErrMoved) || (HasCode(err, RefConflict) && !FirstConflict(err).OfNamespace())
}
