package merge

import "portolan/internal/collection/state"

// FindSchema has moved to package state.
var FindSchema = state.FindSchema
