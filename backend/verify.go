package backend

import "context"

// Verifier is a backend that can check all that it keeps.
type Verifier interface {
	// Verify reads every file of a collection's kept versions, on any ref, and compares
	// STAC with them. Damage is in its result; an error means that it could not look.
	Verify(ctx context.Context, id CollectionID, opts VerifyOptions) (VerifyResult, error)
}

// VerifyOptions holds the optional inputs of Verify.
type VerifyOptions struct {
	Remote bool // check the remote's copy, and not the catalog's
	Repair bool // write derived files again, and replace damaged ones from the other copy
}

// VerifyResult is what Verify found.
type VerifyResult struct {
	Checked  int // files
	Problems []Problem
	Repaired []Problem // those that Repair ended
}

// Problem is one thing that is wrong.
type Problem struct {
	File     string   `json:"file"`
	Message  string   `json:"message"`
	Versions []string `json:"versions"` // those that it affects
	Derived  bool     `json:"derived"`  // the file can be written again, so nothing is lost
}
