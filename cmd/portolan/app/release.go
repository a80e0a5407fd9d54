package app

import "portolan/backend"

func releaseCommand() *command {
	return &command{
		name: "release", args: "COLLECTION", summary: "Give a version to what an engine wrote to a collection's table",
		details: "The table's data files become the version's assets. The usual numbers, gates and guards apply.",
		example: `portolan release parks -m "Merge the duplicate entries"`,
		flags:   releaseFlags(),
		run:     runRelease,
	}
}

func runRelease(s *session) (result, error) {
	opts, err := s.publishOptions()
	if err != nil {
		return result{}, err
	}
	releaser, err := opened[backend.Releaser](s)
	if err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	r, err := releaser.ReleaseWrites(s.ctx, id, opts)
	return resultOf(newPublication(id, r, opts.DryRun), err)
}

// unreleased reports whether an engine has written after a collection's current version.
func (s *session) unreleased(id backend.CollectionID) bool {
	releaser, able := s.backend.(backend.Releaser)
	if !able {
		return false
	}
	unreleased, _ := releaser.Unreleased(s.ctx, id) // Reading the version reports the same error.
	return unreleased
}
