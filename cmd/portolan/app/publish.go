package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/base/words"
	"portolan/internal/config"
)

func publishCommand() *command {
	return &command{
		name: "publish", args: "COLLECTION [FILE|NAME=FILE|DIR|ADDRESS]...",
		summary: "Release files as the next version of a collection",
		details: "Parquet, GeoPackage, Shapefile, FlatGeobuf, GeoJSON and CSV files supply the table's rows.\n" +
			"An ADDRESS is that of a file, of an ArcGIS, OGC API or WFS service, or of PostGIS; 'refresh' fetches it again.\n" +
			"Assets that are not named carry over. With no files, it takes what was edited in the collection's folder.\n" +
			"The flags that say how a file is read are remembered for its asset.\n" +
			"A compatible change gives the next minor version, and a breaking one the next major.\n" +
			"With --catalog, it makes a catalog there if there is none.",
		example: `portolan publish parks parks.parquet -m "Add the new riverside park"` + "\n" +
			"portolan publish parks parks.parquet=export-2026-03.parquet",
		flags: slices.Concat(releaseFlags(), []cli.Flag{
			&cli.StringSliceFlag{Name: "remove", Usage: "leave out the asset `NAME`"},
			boolFlag("replace", "carry no assets over"),
			boolFlag("incremental", "store only the features that changed, now and from now on"),
			&cli.StringSliceFlag{Name: "key", Usage: "identify features by `COLUMN`, or several, and remember that"},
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

func (s *session) publishOptions() (backend.PublishOptions, error) {
	opts := backend.PublishOptions{
		Message: s.flags.String("message"), Breaking: s.flags.Bool("breaking"), Bump: backend.Bump(s.flags.String("bump")),
		Version: s.flags.String("version"), Force: s.flags.Bool("force"),
		DryRun: s.flags.Bool("dry-run"), SkipGates: s.flags.Bool("skip-gates"),
	}
	if err := (backend.PublishOptions{Bump: opts.Bump, Version: opts.Version}).Validate(); err != nil && opts.Bump != "" {
		return opts, s.usagef("%v", err)
	}
	var err error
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
	opts, err := s.publishOptions()
	if err != nil {
		return result{}, err
	}
	opts.Removed, opts.Replace = s.flags.StringSlice("remove"), s.flags.Bool("replace")
	opts.Key, opts.Changes = keyOf(s.flags.StringSlice("key")), s.flags.String("changes")
	if s.flags.IsSet("incremental") {
		opts.Input.Incremental = new(s.flags.Bool("incremental"))
	}
	if isAddress(s.args[0]) {
		return result{}, s.usagef("the collection's name comes before the address")
	}
	if isAddress(opts.Changes) {
		return result{}, s.usagef("--changes takes a file on disk; download it first")
	}
	id := collectionOf(s.args[0])
	if err := id.Validate(); err != nil {
		if info, statErr := os.Stat(s.args[0]); statErr == nil && !info.IsDir() {
			err = fault.Errorf(backend.ErrInvalid,
				"%s is a file, and the collection's name comes first: portolan publish COLLECTION %[1]s", s.args[0])
		}
		return result{}, err
	}
	if err := s.findCatalog(s.flags.String("catalog"), true); err != nil {
		return result{}, err
	}
	files := slices.DeleteFunc(slices.Clone(s.args[1:]), isAddress)
	if len(s.args) > 1 || len(opts.Removed) > 0 || opts.Changes != "" {
		opts.Assets, err = s.chooser().Assets(files)
	} else {
		opts.Assets, err = s.folderOf(id)
	}
	if err != nil {
		return result{}, err
	}
	opts.Found = s.found(opts.Assets, files)
	if len(files) < len(s.args[1:]) {
		return s.publishAddresses(id, opts)
	}
	if err := s.checkAddressFlags(false, false); err != nil {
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
	done, err := s.publish(s.ctx, id, opts)
	if !stands(err) {
		return result{}, err
	}
	return result{done, done.print}, err
}

func (s *session) folderOf(id backend.CollectionID) (map[string]string, error) {
	return s.chooser().FilesIfAny(filepath.Join(s.config.Root, filepath.FromSlash(string(id))))
}

// publication is the result of publishing to one collection.
type publication struct {
	Collection backend.CollectionID `json:"collection"`
	versionObject
	Published       bool              `json:"published"`
	PreviousVersion *string           `json:"previous_version"`
	PreviousRows    int64             `json:"previous_rows"`
	Reasons         []string          `json:"reasons"`
	Removed         []string          `json:"removed"`
	Features        *backend.Features `json:"features"`
	BytesStored     int64             `json:"bytes_stored"`
	DryRun          bool              `json:"dry_run"`

	assets []backend.Asset
}

func newPublication(id backend.CollectionID, r backend.PublishResult, dryRun bool) publication {
	p := publication{
		Collection: id, versionObject: newVersionObject(r.Version), Published: r.Published,
		Reasons: orEmpty(r.Reasons), Removed: orEmpty(r.Removed), DryRun: dryRun,
		Features: r.Features, BytesStored: r.BytesStored, assets: r.Assets,
	}
	if r.Previous != nil {
		p.PreviousVersion, p.PreviousRows = &r.Previous.Number, r.Previous.Rows
	}
	return p
}

func (s *session) publish(ctx context.Context, id backend.CollectionID, opts backend.PublishOptions,
) (publication, error) {
	r, err := s.backend.Publish(ctx, id, opts)
	if stands(err) {
		s.warnOfWindows(id, opts.Assets)
	}
	if err == nil && !opts.DryRun {
		err = s.config.Ensure(s.config.Get(config.Backend))
	}
	return newPublication(id, r, opts.DryRun), err
}

// warnOfWindows names the first of the assets that Windows cannot hold.
func (s *session) warnOfWindows(id backend.CollectionID, assets map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(assets)) {
		if problem := location.WindowsProblem(id.Href(name)); problem != "" {
			s.printer.Warn(fmt.Sprintf("%q cannot be pulled on Windows: %s", id.Href(name), problem))
			return
		}
	}
}

func (r publication) print(p *output.Printer) {
	if !r.Published {
		p.Linef("Nothing has changed: %s stays at %s, with %s.", r.Collection, r.Version, words.Count(r.Rows, "row"))
		return
	}
	p.Linef("%s %s %s", tense(r.DryRun, "Published", "Would publish"), r.Collection, r.Version)
	t := output.NewTable()
	if r.PreviousVersion == nil {
		t.Add(output.Plain, "", "rows", humanize.Comma(r.Rows))
	} else {
		t.Add(output.Plain, "", "follows", *r.PreviousVersion)
		t.Add(output.Plain, "", "rows", humanize.Comma(r.PreviousRows)+" -> "+humanize.Comma(r.Rows))
	}
	if f := r.Features; f != nil && r.Incremental && r.PreviousVersion != nil {
		t.Add(output.Plain, "", "features", describeFeatures(*f))
	}
	if r.Incremental {
		t.Add(output.Plain, "", "stored", humanize.Bytes(uint64(r.BytesStored)))
	}
	t.Add(output.Plain, "", "changed", cmp.Or(words.Few(r.Changes), "no files"))
	if len(r.Removed) > 0 {
		t.Add(output.Plain, "", "removed", words.Few(r.Removed))
	}
	reasons := slices.Clone(r.Reasons)
	if r.Breaking && len(reasons) == 0 {
		reasons = []string{"declared with --breaking"}
	}
	for _, reason := range reasons {
		t.Add(output.Bold, "", "breaking", reason)
	}
	p.Table(t)
}
