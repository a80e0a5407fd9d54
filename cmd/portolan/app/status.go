package app

import (
	"errors"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/upstream"
	"portolan/internal/workdir"
)

func statusCommand() *command {
	return &command{
		name: "status", args: "[COLLECTION]", summary: "Show which working files were changed here, by others, or by both",
		details: "It compares each collection's folder with its current version, which it takes from the remote\n" +
			"if that is newer. It changes nothing.",
		example: "portolan status",
		run:     runStatus,
	}
}

type folderStatus struct {
	Collection    backend.CollectionID `json:"collection"`
	Version       *string              `json:"version"`                  // null if it has not been published
	RemoteVersion string               `json:"remote_version,omitempty"` // set if the catalog is behind
	Unreleased    bool                 `json:"unreleased,omitempty"`     // an engine has written to its table
	basis.Status
}

func runStatus(s *session) (result, error) {
	if err := s.open(); err != nil {
		return result{}, err
	}
	ids, err := s.foldersToCompare()
	if err != nil {
		return result{}, err
	}
	data := struct {
		Clean       bool           `json:"clean"`
		Collections []folderStatus `json:"collections"`
	}{true, []folderStatus{}}
	comparer := &upstream.Comparer{Workspace: s.workspace}
	for _, id := range ids {
		status, err := s.statusOf(id, comparer)
		if err != nil {
			return result{}, err
		}
		data.Clean = data.Clean && status.Clean() && !status.Unreleased
		data.Collections = append(data.Collections, status)
	}
	return result{data, func(p *output.Printer) {
		if len(data.Collections) == 0 {
			p.Linef("The catalog has no collections and no working files.")
		}
		for _, c := range data.Collections {
			c.print(p)
		}
	}}, nil
}

// statusOf compares a collection's folder with its current version.
func (s *session) statusOf(id backend.CollectionID, comparer *upstream.Comparer) (folderStatus, error) {
	current, unknown := s.backend.CurrentVersion(s.ctx, id)
	if unknown != nil && !hasNoVersion(unknown) {
		return folderStatus{}, unknown
	}
	status := folderStatus{Collection: id, Version: orNull(current.Number), Unreleased: s.unreleased(id)}
	var err error
	if s.workspace != nil {
		status.Status, status.RemoteVersion, err = comparer.Compare(s.ctx, id)
	} else {
		var plain workdir.Status
		plain, err = workdir.Compare(s.ctx, s.config.Root, id, current.Assets)
		status.Status = basis.Unbased(plain)
	}
	if err != nil {
		return status, err
	}
	nothing := status.Clean() && len(status.LeftOut) == 0 && !status.Unreleased && status.RemoteVersion == ""
	if nothing && len(s.args) > 0 {
		return status, unknown // A name with no version and no files is probably mistyped.
	}
	return status, nil
}

// hasNoVersion reports whether the error of CurrentVersion says that there is none.
func hasNoVersion(err error) bool {
	return errors.Is(err, backend.ErrNotFound) && !errors.Is(err, tables.ErrPruned)
}

// foldersToCompare returns the named collection, or else all of them and the
// folders that 'add' would make into new ones.
func (s *session) foldersToCompare() ([]backend.CollectionID, error) {
	ids, err := s.namedOrAll()
	if err != nil || len(s.args) > 0 {
		return ids, err
	}
	groups, err := workdir.Chooser{Root: s.config.Root}.Group([]string{s.config.Root}, ids)
	ids = slices.DeleteFunc(slices.AppendSeq(ids, maps.Keys(groups)), func(id backend.CollectionID) bool {
		invalid := id.Validate()
		if invalid != nil {
			s.printer.Warn(invalid.Error())
		}
		return invalid != nil
	})
	slices.Sort(ids)
	return slices.Compact(ids), err
}

func (c folderStatus) print(p *output.Printer) {
	switch {
	case c.Version == nil:
		p.Linef("%s (not published)", c.Collection)
	case c.Clean():
		p.Linef("%s %s: no working file has changed", c.Collection, *c.Version)
	default:
		p.Linef("%s %s", c.Collection, *c.Version)
	}
	t := output.NewTable()
	if c.RemoteVersion != "" {
		t.Add(output.Plain, "", "behind", "the remote is at "+c.RemoteVersion+"; 'portolan sync' takes that in")
	}
	if c.Unreleased {
		t.Add(output.Bold, "", "unreleased", "an engine has changed the table; 'portolan release' gives that a version")
	}
	add := func(style output.Style, label string, names []string) {
		for _, name := range names {
			t.Add(style, "", label, name)
		}
	}
	add(output.Plain, "new", c.New)
	add(output.Plain, "changed here", c.Changed)
	add(output.Plain, "changed by others", c.ByOthers)
	add(output.Bold, "changed by both", c.ByBoth)
	add(output.Plain, "outdated", c.Outdated)
	add(output.Plain, "missing", c.Missing)
	add(output.Plain, "left out", c.LeftOut)
	p.Table(t)
}
