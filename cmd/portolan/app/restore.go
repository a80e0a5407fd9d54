package app

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/contents"
	"portolan/internal/remote/store"
	"portolan/internal/workdir"
)

func restoreCommand() *command {
	return &command{
		name: "restore", args: "COLLECTION[@VERSION]", summary: "Write a version's files as they were published",
		details: "Each file is checked by SHA-256. A file that you have edited is replaced only with --force.",
		example: "portolan restore parks@1.0.0 --output old\n" +
			"portolan restore parks@1.0.0 --as gpkg --output old",
		flags: []cli.Flag{
			stringFlag("output", "write to `DIR`/<collection>/ (default: the catalog's folder)", "o"),
			asFlag(),
			boolFlag("force", "replace files that have been edited"),
		},
		run: runRestore,
	}
}

func runRestore(s *session) (result, error) {
	format, err := s.format()
	if err != nil {
		return result{}, err
	}
	id, r, err := s.namedVersion()
	if err != nil {
		return result{}, err
	}
	restore := workdir.Restore{Collection: id, Force: s.flags.Bool("force"), Progress: s.printer.Progress}
	restore.Archive, err = ability[workdir.Archive](s)
	if err != nil {
		return result{}, err
	}
	restore.Output, err = filepath.Abs(cmp.Or(s.flags.String("output"), s.config.Root))
	if err != nil {
		return result{}, err
	}
	if format != "" {
		return s.restoreAs(workdir.Export{Restore: restore, Version: r.Number, Format: format})
	}
	return s.restoreAssets(restore, r)
}

func (s *session) restoreAssets(restore workdir.Restore, r backend.Release) (_ result, err error) {
	id := restore.Collection
	if s.workspace != nil {
		restore.Published, err = basis.MergedFiles(s.workspace.Folder, id)
	}
	if err != nil {
		return result{}, err
	}
	var lost []string
	r.Assets, lost = workdir.Restorable(s.ctx, s.config.Root, id, r.Assets)
	if len(lost) > 0 {
		s.printer.Warn("the Python tool kept no original of its generated " + words.Few(lost) + ", so that is left out")
	}
	written, err := restore.Run(s.ctx, r.Assets)
	if err != nil {
		return result{}, err
	}
	if samePath(restore.Output, s.config.Root) && s.workspace != nil {
		if err := basis.Restored(s.ctx, s.workspace, id, r.Number); err != nil {
			return result{}, err
		}
	}
	paths := []string{}
	for _, a := range r.Assets {
		paths = append(paths, store.Folder(restore.Output).Join(id.Href(a.Name)))
	}
	return restored(restore, r.Number, paths, written), nil
}

func restored(r workdir.Restore, number string, paths []string, written int) result {
	data := struct {
		Collection backend.CollectionID `json:"collection"`
		Version    string               `json:"version"`
		Files      []string             `json:"files"`
	}{r.Collection, number, paths}
	return result{data, func(p *output.Printer) {
		p.Linef("Restored %s %s in %s: %s written, %d already there.", r.Collection, number,
			store.Folder(r.Output).Join(string(r.Collection)), words.Count(written, "file"), len(paths)-written)
	}}
}

func (s *session) restoreAs(e workdir.Export) (result, error) {
	if s.workspace == nil {
		return result{}, fault.Errorf(backend.ErrUnsupported, "this backend keeps no table of rows; leave out --as")
	}
	version, err := contents.Read(s.ctx, s.workspace, e.Collection, e.Version)
	if err != nil {
		return result{}, err
	}
	defer version.Close()
	e.Catalog, e.Warn = store.Folder(s.config.Root), s.printer.Warn
	paths, written, err := e.Write(s.ctx, version.Rows())
	if err != nil {
		return result{}, err
	}
	if samePath(e.Output, s.config.Root) && written > 0 {
		s.printer.Warn(fmt.Sprintf("%s is among the working files, and a publish of its folder would take it; "+
			"move it away, or use --output", paths[0]))
	}
	return restored(e.Restore, e.Version, paths, written), nil
}
