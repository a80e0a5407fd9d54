package app

import "portolan/backend"

func releaseCommand() *command {
	return &command{
		name: "release", args: "COLLECTION", summary: "Give a version to what an engine wrote to a collection's table",
		details: "The table's data files become the version's assets. One that lacks GeoParquet metadata, or the\n" +
			"table's column names, is stored as a copy that has them.",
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
	if !stands(err) {
		return result{}, err
	}
	done := newPublication(id, r, opts.DryRun)
	return result{done, done.print}, err
}

// unreleased reports whether an engine has written after a collection's current version.
func (s *session) unreleased(id backend.CollectionID) bool {
	releaser, able := s.backend.(backend.Releaser)
	if able {
		able, _ = releaser.Unreleased(s.ctx, id) // reading the version reports the same error
	}
	return able
}

func unreleasedMark(unreleased bool) string {
	if unreleased {
		return " + unreleased"
	}
	return ""
}
