package app

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"portolan/backend"
)

func refreshCommand() *command {
	return &command{
		name: "refresh", args: "[COLLECTION]...",
		summary: "Fetch each remembered address, and publish what changed",
		details: "A source that has not changed makes no version. One that fails does not hold up the other collections.\n" +
			"An address that came from the remote is fetched only once you accept it with --allow source.",
		example: "portolan refresh\nportolan refresh parcels --dry-run",
		flags: []cli.Flag{
			stringFlag("message", "describe the versions with `TEXT`", "m"), allowFlag(), behaviorFlag(), dryRunFlag(),
		},
		run: runRefresh,
	}
}

func runRefresh(s *session) (result, error) {
	opts, err := s.publishOptions()
	if err != nil {
		return result{}, err
	}
	if slices.ContainsFunc(s.args, isAddress) {
		return result{}, s.usagef("refresh takes collections; name an address with 'portolan publish COLLECTION ADDRESS'")
	}
	if err := s.loadCatalog(); err != nil {
		return result{}, err
	}
	f, err := s.openFetcher()
	if err != nil {
		return result{}, err
	}
	defer f.Close()
	refresh := f.Refresh
	var ids []backend.CollectionID
	for _, arg := range s.args {
		ids = append(ids, collectionOf(arg))
	}
	if ids == nil {
		refresh = f.RefreshIfDue
		ids, err = s.collections()
	}
	if err != nil {
		return result{}, err
	}
	return s.publishInTurn(ids, func(ctx context.Context, id backend.CollectionID) (backend.PublishResult, error) {
		return refresh(ctx, id, opts)
	})
}
