package app

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/base/fault"
)

func publishCommand() *command {
	return &command{
		name: "publish", args: "COLLECTION [FILE|NAME=FILE|DIR|ADDRESS]...",
		summary: "Release files as the next version of a collection",
		details: "A file replaces the asset of its name, and the other assets carry over.\n" +
			"With no files, it takes what was edited in the collection's folder.\n" +
			"Files with features, such as GeoParquet, GeoPackage, Shapefile, GeoJSON and CSV, supply the rows.\n" +
			"An ADDRESS is that of a file, of an ArcGIS, OGC API or WFS service, or of PostGIS.\n" +
			"A compatible change gives the next minor version, and a breaking one the next major.\n" +
			"Input file options are remembered. With --catalog, it makes a catalog there if there is none.",
		example: `portolan publish parks parks.parquet -m "Add the new riverside park"` + "\n" +
			"portolan publish parks parks.parquet=export-2026-03.parquet\n" +
			"portolan publish stops https://example.org/exports/stops.csv",
		flags: slices.Concat(releaseFlags(), []cli.Flag{
			listFlag("remove", "leave out the asset `NAME`"),
			boolFlag("replace", "carry no assets over"),
			boolFlag("incremental", "store only the features that changed, now and from now on"),
			listFlag("key", "identify features by `COLUMN`, or several, and remember that"),
			stringFlag("changes", "apply the features in `FILE`, as diff --output writes them, in place of an export"),
			boolFlag(allLayersFlag, "publish each layer or sheet as the collection COLLECTION/LAYER"),
			behaviorFlag(),
			boolFlag(correctTermsFlag, "give the versions named in place of files, or all, the present licence and attribution"),
		}, inputFlags(), addressFlags()),
		run: runPublish,
	}
}

// releaseFlags are the flags of every command that makes a version.
func releaseFlags() []cli.Flag {
	return []cli.Flag{
		stringFlag("message", "describe the version with `TEXT`", "m"),
		boolFlag("breaking", "declare a breaking change, such as a new meaning for a column"),
		stringFlag("bump", "take this `STEP`: patch, minor or major"),
		stringFlag("version", "give the version this `NUMBER`, even if nothing changed"),
		allowFlag(),
		forceFlag(),
		skipGatesFlag(),
		dryRunFlag(),
	}
}

// publishOptions reads releaseFlags, and --behavior and inputFlags where a command has them.
func (s *session) publishOptions() (opts backend.PublishOptions, err error) {
	opts.Bump, opts.Version = backend.Bump(s.flags.String("bump")), s.flags.String("version")
	err = opts.Validate()
	if err != nil && opts.Bump != "" { // Without --bump, the publish reports a wrong number.
		return opts, s.usagef("%v", err)
	}
	opts.Message = s.flags.String("message")
	opts.Breaking = s.flags.Bool("breaking")
	opts.Force = s.flags.Bool("force")
	opts.DryRun = s.flags.Bool("dry-run")
	opts.SkipGates = s.flags.Bool("skip-gates")
	opts.Allow, err = s.allowed()
	if err != nil {
		return opts, err
	}
	opts.Behavior, err = s.behavior()
	if err != nil {
		return opts, err
	}
	opts.Input, err = s.inputOptions()
	return opts, err
}

func runPublish(s *session) (result, error) {
	if s.flags.Bool(correctTermsFlag) {
		return runCorrectTerms(s)
	}
	id, opts, err := s.readPublish()
	if err != nil {
		return result{}, err
	}
	if slices.ContainsFunc(s.args, isAddress) {
		return s.publishAddresses(id, opts)
	}
	if err := s.checkAddressFlags(nil); err != nil {
		return result{}, err
	}
	if s.flags.Bool(allLayersFlag) {
		return s.publishLayers(id, opts)
	}
	if opts.Replace && len(opts.Assets) == 0 {
		return result{}, fault.Errorf(backend.ErrInvalid,
			"--replace with no files would leave %s empty; name the files, or use --remove", id)
	}
	if err := s.openBackend(); err != nil {
		return result{}, err
	}
	return resultOf(s.publish(s.ctx, id, opts))
}

// readPublish reads the line of publish, loads the catalog's settings, and lists the files on disk.
func (s *session) readPublish() (id backend.CollectionID, opts backend.PublishOptions, err error) {
	opts, err = s.publishOptions()
	if err != nil {
		return id, opts, err
	}
	opts.Removed = s.flags.StringSlice("remove")
	opts.Replace = s.flags.Bool("replace")
	opts.Key = s.key()
	opts.Changes = s.flags.String("changes")
	opts.Input.Incremental = ifSet(s, "incremental", s.flags.Bool)
	if isAddress(opts.Changes) {
		return id, opts, s.usagef("--changes takes a file on disk; download it first")
	}
	id, err = s.collectionToPublish()
	if err != nil {
		return id, opts, err
	}
	if err := s.findCatalog(s.flags.String("catalog"), true); err != nil {
		return id, opts, err
	}
	files := slices.DeleteFunc(slices.Clone(s.args[1:]), isAddress)
	if len(s.args) > 1 || len(opts.Removed) > 0 || opts.Changes != "" {
		opts.Assets, err = s.chooser().Assets(files)
	} else {
		opts.Assets, err = s.folderOf(id)
	}
	opts.Found = s.found(opts.Assets, files)
	return id, opts, err
}

// collectionToPublish reads the first argument, and tells whoever left the name out what is missing.
func (s *session) collectionToPublish() (backend.CollectionID, error) {
	if isAddress(s.args[0]) {
		return "", s.usagef("the collection's name comes before the address")
	}
	id := collectionOf(s.args[0])
	invalid := id.Validate()
	if invalid == nil {
		return id, nil
	}
	info, err := os.Stat(s.args[0])
	if err != nil || info.IsDir() {
		return "", invalid
	}
	return "", fault.Errorf(backend.ErrInvalid,
		"%s is a file, and the collection's name comes first: portolan publish COLLECTION %[1]s", s.args[0])
}
