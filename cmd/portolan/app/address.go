package app

import (
	"slices"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/collection/fetch"
	"portolan/internal/source"
	"portolan/internal/source/service"
)

// This file is publish with addresses among its arguments.

func addressFlags() []cli.Flag {
	return []cli.Flag{
		stringFlag("where", "take only the features of a service or a database that match `FILTER`"),
		stringFlag("axes", "if a service's x and y are in doubt, `DO`: keep or swap"),
		boolFlag("private", "keep the address out of the version and off the remote"),
	}
}

func isAddress(arg string) bool {
	_, address := source.Split(arg)
	return address != ""
}

// checkAddressFlags refuses a flag that would otherwise be passed over, and so let out more than was meant.
func (s *session) checkAddressFlags(sources []*source.Source) error {
	hasService := slices.ContainsFunc(sources, isService)
	switch {
	case !hasService && (s.flags.IsSet("where") || s.flags.IsSet("axes")):
		return s.usagef("--where and --axes are for a service or a database, and not for a file")
	case len(sources) == 0 && s.flags.IsSet("private"):
		return s.usagef("--private is for an address, and none was named")
	case hasService && (s.flags.Bool("raw") || s.flags.Bool("keep-source")):
		return s.usagef("a service or a database has no file that --raw or --keep-source could store")
	case !slices.Contains([]string{"", service.AxesKeep, service.AxesSwap}, s.flags.String("axes")):
		return s.usagef("--axes must be keep or swap")
	}
	return nil
}

func isService(from *source.Source) bool { return from.Kind != source.File }

// openFetcher opens the catalog whose settings are loaded. The caller closes the fetcher.
func (s *session) openFetcher() (*fetch.Fetcher, error) {
	f, err := fetch.New(s.config, s.printer.Warn, s.printer.Progress)
	if err != nil {
		return nil, err
	}
	opts := s.options()
	opts.Warn = f.Warn
	if err := s.openWith(opts); err != nil {
		f.Close()
		return nil, err
	}
	f.Backend, f.Workspace, f.Branch = s.backend, s.workspace, s.refInUse()
	f.Given = source.Given{
		Layer:   s.flags.String("layer"),
		Where:   ifSet(s, "where", s.flags.String),
		Axes:    ifSet(s, "axes", s.flags.String),
		Private: ifSet(s, "private", s.flags.Bool),
	}
	return f, nil
}

// publishAddresses publishes from addresses, and any files in opts with them.
func (s *session) publishAddresses(id backend.CollectionID, opts backend.PublishOptions) (result, error) {
	allLayers := s.flags.Bool(allLayersFlag)
	if opts.Changes != "" || allLayers && (len(s.args) > 2 || opts.Input.Layer != nil || len(opts.Removed) > 0) {
		return result{}, s.usagef("--changes takes no address, and --all-layers takes only one, without --layer or --remove")
	}
	f, err := s.openFetcher()
	if err != nil {
		return result{}, err
	}
	defer f.Close()
	sources, err := f.Open(s.ctx, id, s.args[1:])
	if err != nil {
		return result{}, err
	}
	if err := s.checkAddressFlags(sources); err != nil {
		return result{}, err
	}
	if slices.ContainsFunc(sources, isService) {
		opts.Input.Layer = nil // It names the service's layer, and not one in what is fetched.
	}
	if allLayers {
		return s.publishLayersOf(f, id, opts, sources[0])
	}
	r, err := f.Publish(s.ctx, id, opts, sources)
	return resultOf(s.published(id, r, opts.DryRun, err))
}
