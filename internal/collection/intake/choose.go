package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/base/words"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/sides"
)

// Request is what a publisher asks for.
type Request struct {
	// Options has the paths of the given files, the assets to remove, and how to read.
	Options backend.PublishOptions
	// Ready are inputs that need no choosing, such as the files of a release.
	Ready []*Input
	// Columns is what the publisher has declared. If it is nil, no asset is changed to follow that.
	Columns *columns.Declarations
	// Export returns the rows of one of the base's incremental assets. Columns needs it.
	Export func(state.Asset) (*Input, error)
}

// Selection is the assets of a version.
type Selection struct {
	Carried     []state.Asset     // those that keep their stored files
	Shapes      [][]columns.Field // that Carried refer to
	Fresh       []*Input          // those to store
	Optimize    bool
	Incremental bool
}

// ErrNothing marks a first version that has no file.
var ErrNothing = fmt.Errorf("%w: nothing to publish", backend.ErrInvalid)

// Check refuses options that are wrong whatever the collection holds.
func Check(id backend.CollectionID, opts backend.PublishOptions) error {
	if err := errors.Join(id.Validate(), opts.Validate(), convert.Check(opts.Input)); err != nil {
		return err
	}
	if err := location.CheckNames(slices.AppendSeq([]string{string(id)}, maps.Keys(opts.Assets))...); err != nil {
		return err
	}
	_, err := sourcesOf(opts.Assets)
	return err
}

// sourcesOf returns some files, sorted by the names of their assets.
func sourcesOf(paths map[string]string) (sources []*ingest.Source, err error) {
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		source, err := ingest.Stat(name, paths[name])
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// chooser is the work of Choose.
type chooser struct {
	*Files
	workspace.Start
	ws   *workspace.Workspace
	opts backend.PublishOptions

	declared *columns.Declarations

	given   []*ingest.Source         // sorted by name
	removed map[string]bool          // the assets that are named to go
	old     map[string]state.Asset   // the base version's assets
	sides   map[string][]state.Asset // by their main file
	layers  map[string][]state.Asset // by the file that they came from

	agreed []columns.Field   // what a conversion should agree with
	stems  map[string]string // the given files that supply rows

	finder sides.Finder
	owners map[string]string // the main files of the side files that were found, by name

	textPartitions map[string]bool // by column; nil until it is needed

	fresh   []*Input
	same    []state.Asset   // given, and stored already
	settled map[string]bool // the old assets whose fate has been decided
}

// Choose decides which assets the version after start has. It converts the files that need it.
func (s *Files) Choose(ctx context.Context, ws *workspace.Workspace, start workspace.Start, r Request,
) (Selection, error) {
	c, err := s.newChooser(ws, start, r.Options)
	if err != nil {
		return Selection{}, err
	}
	c.declared = r.Columns
	if start.Previous == nil && len(c.given)+len(r.Ready)+len(c.opts.Removed) == 0 {
		return Selection{}, fault.Errorf(ErrNothing,
			"there is nothing to publish as %s; name at least one file", start.Head.ID)
	}
	if err := c.checkRemovals(); err != nil {
		return Selection{}, err
	}
	if err := c.takeAll(ctx, r); err != nil {
		return Selection{}, err
	}
	unnamed, err := c.unnamed()
	if err != nil {
		return Selection{}, err
	}
	if start.Base.Python {
		if err := c.storePythonAssets(ctx, unnamed); err != nil {
			return Selection{}, err
		}
		unnamed = nil
	}
	carried := slices.Concat(c.same, unnamed)
	c.recallGrids(ctx, carried)
	err = c.identify(carried)
	return Selection{
		Carried: carried, Shapes: start.Base.Shapes, Fresh: c.fresh, Optimize: c.Optimize, Incremental: c.Incremental,
	}, err
}

func (s *Files) newChooser(ws *workspace.Workspace, start workspace.Start, opts backend.PublishOptions,
) (*chooser, error) {
	given, err := sourcesOf(opts.Assets)
	if err != nil {
		return nil, err
	}
	c := &chooser{
		Files: s, Start: start, ws: ws, opts: opts, given: given, owners: map[string]string{},
		old: map[string]state.Asset{}, sides: map[string][]state.Asset{}, layers: map[string][]state.Asset{},
	}
	c.removed = map[string]bool{}
	for _, name := range opts.Removed {
		c.removed[name] = true
	}
	if opts.Input.Optimize != nil {
		c.Optimize = *opts.Input.Optimize
	}
	if opts.Input.Incremental != nil {
		c.Incremental = *opts.Input.Incremental
	}
	for _, a := range start.Base.Assets {
		c.old[a.Name] = a
		if a.PartOf != "" {
			c.sides[a.PartOf] = append(c.sides[a.PartOf], a)
		} else if a.Source != "" && !c.removed[a.Name] {
			c.layers[a.Source] = append(c.layers[a.Source], a)
		}
	}
	return c, nil
}

// shapeOf returns the columns of one of the base's assets, or nil if it has none or they were not recorded.
func (c *chooser) shapeOf(a state.Asset) []columns.Field {
	if !a.Tabular || c.Base.Python {
		return nil
	}
	return c.Base.Shapes[a.Shape]
}

// leaves reports whether one of the base's assets goes, unless it is given again.
func (c *chooser) leaves(name string) bool { return c.opts.Replace || c.removed[name] }

func (c *chooser) checkRemovals() error {
	for _, name := range c.opts.Removed {
		if _, exists := c.old[name]; !exists {
			nearest := words.Nearest(name, slices.Sorted(maps.Keys(c.old)))
			return fault.Errorf(backend.ErrNotFound,
				"%s has no asset %q to remove; the nearest that exist: %s", c.Head.ID, name, cmp.Or(nearest, "none"))
		}
	}
	return nil
}

// unnamed returns the assets that carry over without having been named. A side file
// goes where its main file goes.
func (c *chooser) unnamed() (kept []state.Asset, err error) {
	if c.opts.Replace {
		return nil, nil
	}
	stores := c.wholeStores()
	for _, a := range c.Base.Assets {
		mainGoes := c.removed[a.PartOf] || c.settled[a.PartOf]
		if c.removed[a.Name] && a.PartOf != "" && (!mainGoes || c.settled[a.Name]) {
			return nil, fault.Errorf(backend.ErrInvalid,
				"%s is part of %s; remove that, or publish it again from a folder that lacks this part", a.Name, a.PartOf)
		}
		if !c.removed[a.Name] && !c.settled[a.Name] && !mainGoes && !hasLeft(a.Name, stores) {
			kept = append(kept, a)
		}
	}
	return kept, nil
}

// storePythonAssets takes the working files of assets that carry over from the Python tool,
// which stored none. Their rows are read only if that tool read them.
func (c *chooser) storePythonAssets(ctx context.Context, carried []state.Asset) error {
	for _, a := range carried {
		if a.IsPage() {
			continue
		}
		source, err := c.workingSource(ctx, a)
		if err != nil {
			return err
		}
		o := &offer{Job: convert.Job{Source: source}}
		if ingest.NamedParquet(a.Name) {
			o.Format = convert.Parquet
			o.Flags.TruncateNanos = convert.Flags{}.With(c.opts.Input).TruncateNanos
		}
		if err := c.take(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

func (c *chooser) workingSource(ctx context.Context, a state.Asset) (*ingest.Source, error) {
	path, err := c.ws.WorkingFile(c.Head.ID, a.Name)
	if err != nil {
		return nil, err
	}
	same, err := digest.Matches(ctx, path, a.SHA256, a.Size)
	if err != nil {
		return nil, err
	}
	if !same {
		return nil, fault.Errorf(backend.ErrNotFound, "the Python tool kept no copy of the asset %s, and %s is missing "+
			"or has changed; supply it as %[1]s=FILE, or leave it out with --remove %[1]s", a.Name, path)
	}
	return ingest.Stat(a.Name, path)
}
