package retain

import (
	"portolan/internal/collection/garbage"
	"portolan/internal/collection/purge"
)

// Purge and the names below have moved to the packages purge and garbage.
type Purge = purge.Plan

// These are the functions that have moved.
var (
	PlanPurge        = purge.PlanVersions
	CheckSeesAllRefs = purge.CheckSeesAllRefs
	EraseFeatures    = purge.EraseFeatures
	EraseCopies      = purge.EraseCopies
	FollowPurges     = purge.Follow
	ExpectPurged     = purge.ExpectMore
	CommitPurges     = purge.CommitMarks
	Tainted          = purge.Tainted
	Forget           = purge.Forget
	CollectGarbage   = garbage.Collect
	NewSweep         = garbage.NewSweep
	KeepCurrent      = garbage.KeepCurrent
)
