package site

import (
	"context"
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/site/notes"
	"portolan/internal/site/pages"
	"portolan/internal/site/tree"
)

func markdown(generate func() []byte) tree.Generator {
	return func() ([]byte, error) { return generate(), nil }
}

func markdownPages(c pages.Collection) tree.Generators {
	return tree.Generators{
		layout.Readme:    markdown(c.Readme),
		layout.Agents:    markdown(c.Agents),
		layout.Changelog: markdown(c.Changelog),
	}
}

// historyOf gathers the release notes. An old version whose record is lost has fewer,
// and holds up no release.
func historyOf(ctx context.Context, v *View) (pages.History, error) {
	all := make([]notes.Notes, len(v.Versions))
	for i, version := range v.Versions {
		var err error
		all[i], err = v.Notes(ctx, version)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, backend.ErrDamaged) {
			return pages.History{}, err
		}
	}
	return pages.NewHistory(v.Versions, all, v.Ledger, v.Rollbacks), nil
}
