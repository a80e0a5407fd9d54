package app

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
	"portolan/internal/collection/browse"
)

func listCommand() *command {
	return &command{
		name: "list", args: "[COLLECTION]", summary: "List the collections, or the versions of one",
		example: "portolan list\nportolan list parks\nportolan list --from https://data.example.org/city",
		flags:   []cli.Flag{fromFlag()},
		run: func(s *session) (result, error) {
			if len(s.args) == 0 {
				return listCollections(s)
			}
			return listVersions(s)
		},
	}
}

func listCollections(s *session) (result, error) {
	if err := s.openToRead(); err != nil {
		return result{}, err
	}
	browser, err := ability[backend.Browser](s)
	if err != nil {
		return result{}, err
	}
	ids, err := browser.Collections(s.ctx)
	if err != nil {
		return result{}, err
	}
	standingOf, err := s.standings(ids)
	if err != nil {
		return result{}, err
	}
	type entry struct {
		Collection backend.CollectionID `json:"collection"`
		Version    string               `json:"version"`
		Rows       int64                `json:"rows"`
		Unreleased bool                 `json:"unreleased,omitempty"`
		Retired    bool                 `json:"retired,omitempty"`
	}
	data := struct {
		Collections []entry `json:"collections"`
	}{[]entry{}}
	t := output.NewTable("COLLECTION", "VERSION", "ROWS>", "ASSETS>", "RELEASED (UTC)")
	var failures []error
	for _, id := range ids {
		unreleased := s.remote == nil && s.unreleased(id)
		if unreleased {
			s.printer.Warn(fmt.Sprintf("%s has unreleased changes that an engine wrote; "+
				"'portolan release %[1]s' gives them a version", id))
		}
		standing := standingOf(id)
		if standing.Err != nil {
			failures = append(failures, standing.Err)
		}
		v := standing.Current
		if v.Number == "" {
			continue
		}
		s.warnOfRetirement(id, standing.Retired)
		data.Collections = append(data.Collections, entry{id, v.Number, v.Rows, unreleased, standing.Retired != nil})
		number := v.Number
		if unreleased {
			number += " + unreleased"
		}
		t.Add(output.Plain, string(id), number, showRows(v), strconv.Itoa(v.AssetCount), showTime(v.Created))
	}
	if len(data.Collections)+len(failures) == 0 {
		s.printer.Warn("the catalog has no collections yet; make one with 'portolan publish COLLECTION FILE'")
		return result{data: data}, nil
	}
	return result{data, func(p *output.Printer) { p.Table(t) }}, errors.Join(failures...)
}

// standings returns what gives the current version of each of some collections.
func (s *session) standings(ids []backend.CollectionID) (func(backend.CollectionID) browse.Standing, error) {
	if s.remote != nil {
		all, err := s.remote.Standings(s.ctx, ids)
		return func(id backend.CollectionID) browse.Standing { return *all[id] }, err
	}
	return func(id backend.CollectionID) browse.Standing {
		r, err := s.backend.CurrentVersion(s.ctx, id)
		if hasNoVersion(err) {
			return browse.Standing{} // A table with no version is not a collection.
		}
		if err != nil {
			return browse.Standing{Err: err}
		}
		return browse.Standing{Current: r.Version}
	}, nil
}

func listVersions(s *session) (result, error) {
	if err := s.openToRead(); err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	versions, err := s.backend.ListVersions(s.ctx, id)
	if err != nil {
		return result{}, err
	}
	s.warnIfRetired(id)
	data := struct {
		Collection backend.CollectionID `json:"collection"`
		Versions   []versionObject      `json:"versions"`
		Unreleased bool                 `json:"unreleased,omitempty"`
	}{id, []versionObject{}, s.unreleased(id)}
	if len(versions) == 0 && data.Unreleased {
		// The backend has already warned of the unreleased changes.
		return result{data: data}, nil
	}
	if len(versions) == 0 {
		known, err := s.collections()
		s.printer.Warn(words.UnknownCollection(id, known))
		return result{data: data}, err
	}
	t := output.NewTable("VERSION", "RELEASED (UTC)", "ROWS>", "ASSETS>", "STATE", "MESSAGE")
	for _, v := range versions {
		data.Versions = append(data.Versions, newVersionObject(v))
		style := output.Plain
		if v.Withdrawn {
			style = output.Faint
		}
		t.Add(style, v.Number, showTime(v.Created), showRows(v), strconv.Itoa(v.AssetCount),
			stateOf(v), output.Clip(v.Message, 100))
	}
	if data.Unreleased {
		t.Add(output.Bold, "-", "-", "-", "-", "unreleased", "an engine's changes")
	}
	return result{data, func(p *output.Printer) { p.Table(t) }}, nil
}
