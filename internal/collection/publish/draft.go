package publish

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/convert"
)

// Draft calls do with the version that files would make, which is neither judged nor stored.
func Draft(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts backend.PublishOptions,
	do func(*contents.Version) error,
) error {
	opts.DryRun = true
	job, err := NewJob(ws, id, opts)
	if err != nil {
		return err
	}
	defer job.Files.Tidy(ctx)
	job.Rules.Columns, err = ws.Config.Columns(id)
	if err != nil {
		return err
	}
	job.Rules.Key, err = ws.Config.Key(id)
	if err != nil {
		return err
	}
	h, err := ws.Load(ctx, id)
	if err != nil {
		return err
	}
	change, err := job.FromFiles(ctx, ws, h, nil)
	if err != nil {
		return err
	}
	return job.Preview(ctx, ws, change, do)
}

// StandIn returns options in which files with rows that replace no asset stand for all the
// rows, as a new export would.
func StandIn(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishOptions, error) {
	h, err := ws.Load(ctx, id)
	if err != nil || h.Current == nil {
		return opts, err
	}
	base, err := h.Record(ctx, h.Current)
	if err != nil {
		return opts, err
	}
	var tabular []string
	for _, a := range base.Assets {
		if opts.Assets[a.Name] != "" || opts.Assets[a.Source] != "" {
			return opts, nil
		}
		if a.Tabular {
			tabular = append(tabular, a.Name)
		}
	}
	names := slices.Sorted(maps.Keys(opts.Assets))
	hasRows := func(name string) bool { return convert.Named(name) != nil && convert.Named(name) != convert.Raster }
	switch {
	case len(tabular) == 0 || !slices.ContainsFunc(names, hasRows):
	case len(tabular) == 1 && len(names) == 1 && convert.Named(names[0]) == convert.Named(tabular[0]):
		opts.Assets = map[string]string{tabular[0]: opts.Assets[names[0]]} // and so it is read with that asset's flags
	default:
		opts.Removed = tabular
		ws.Warnf("no asset of %s is named %s, so it is taken to replace %s, as with 'publish --replace'; "+
			"write NAME=FILE to add it, or to replace one", id, words.Few(names), words.Few(tabular))
	}
	return opts, nil
}
