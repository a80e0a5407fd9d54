package app

import (
	"cmp"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
	"portolan/internal/collection/basis"
	"portolan/internal/config"
	"portolan/internal/workdir"
)

func restoreCommand() *command {
	return &command{
		name: "restore", args: "COLLECTION[@VERSION]", summary: "Write a version's files as they were published",
		details: "Each file is checked by SHA-256. One whose content is in no kept version is not replaced.",
		example: "portolan restore parks@1.0.0 --output old",
		flags: []cli.Flag{
			stringFlag("output", "write to `DIR`/<collection>/ (default: the catalog's folder)", "o"),
			boolFlag("force", "replace files that have been edited"),
		},
		run: runRestore,
	}
}

func runRestore(s *session) (result, error) {
	id, r, err := s.release()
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
	if inFolder, _ := config.Resolve(restore.Output); inFolder == s.config.Root && s.workspace != nil {
		if err := basis.Restored(s.ctx, s.workspace, id, r.Number); err != nil {
			return result{}, err
		}
	}
	data := struct {
		Collection backend.CollectionID `json:"collection"`
		Version    string               `json:"version"`
		Files      []string             `json:"files"`
	}{id, r.Number, []string{}}
	for _, a := range r.Assets {
		data.Files = append(data.Files, filepath.Join(restore.Output, filepath.FromSlash(id.Href(a.Name))))
	}
	return result{data, func(p *output.Printer) {
		p.Linef("Restored %s %s in %s: %s written, %d already there.", id, r.Number,
			filepath.Join(restore.Output, filepath.FromSlash(string(id))), words.Count(written, "file"), len(r.Assets)-written)
	}}, nil
}
