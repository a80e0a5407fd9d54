package backend

import (
	"errors"

	"portolan/internal/base/fault"
)

// The families of errors that a backend returns. Test for them with [errors.Is].
var (
	// ErrNotFound means that a collection, version, asset or file does not exist.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that a name, an option or a file was refused.
	ErrInvalid = fault.ErrInvalid
	// ErrUnsupported means that the input is sound but this build cannot handle it.
	ErrUnsupported = errors.New("unsupported")
	// ErrConflict means that going ahead would overwrite somebody's work.
	ErrConflict = errors.New("conflict")
	// ErrDamaged means that something stored is missing or is not what was written.
	ErrDamaged = errors.New("damaged")
	// ErrNewerFormat means that something was stored by a later release.
	ErrNewerFormat = errors.New("newer format")
	// ErrPostAdd means that a change stands but the post-add hook failed.
	ErrPostAdd = errors.New("post-add hook failed")
)
