package fault

import "errors"

// ErrInvalid is backend.ErrInvalid, for the packages that package backend imports itself.
var ErrInvalid = errors.New("invalid input")
