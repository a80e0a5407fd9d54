package team

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/reconcile"
	"portolan/internal/site"
	"portolan/internal/site/about"
	"portolan/internal/site/stacdoc"
)

// This file lists all that members share. Whatever is not here stays with each member: hooks, credentials,
// the author, the branch in use, and the addresses that sources may be fetched from.

// sheet is one place in a member's folder that has shared values.
type sheet struct {
	scope, name string
	label       string   // It tells a user where a value is, given its name.
	only        []string // Unless this is nil, other names are left as the team has them.
	yields      bool     // Portolan itself sets its values, so the team's win and none is removed.

	read  func() (values, error) // It returns nil if the file is missing, which is a loss and no edit.
	write func(changes values) error
}

func (s sheet) describe(name string) string { return strings.Replace(s.label, "%s", name, 1) }

func (sheet) show(value string) string {
	first, _, _ := strings.Cut(value, separator)
	return strings.TrimSpace(first)
}

// sheetsOf returns the sheets of every scope that the team or this member knows. was has the catalog's
// values as they were last agreed.
func sheetsOf(f *workspace.Folder, theirs map[string]values, was values) ([]sheet, error) {
	if err := f.Config.Reload(); err != nil {
		return nil, err
	}
	if f.Config.TeamAddress() == "" { // All that a lost file lacks would pass for removed.
		return nil, fault.Errorf(backend.ErrDamaged, "%s no longer names the team", f.Path(layout.Config))
	}
	_, mistake := f.Config.Declared("") // It may hide any collection's section.
	scopes := map[string]bool{"": true}
	for scope := range theirs {
		if backend.CollectionID(scope).Validate() != nil {
			continue
		}
		for _, folder := range layout.Folders(scope) {
			scopes[folder] = true
		}
	}
	declaring := map[backend.CollectionID]bool{"": true}
	for _, id := range f.Config.Declaring() {
		scopes[string(id)], declaring[id] = true, true
	}

	settings := settingsSheet(f, theirs[""], was)
	sheets := []sheet{settings, identitySheet(f)}
	// What was agreed with one remote says nothing of another.
	ours, _ := settings.read()
	address := theirs[""].of(settings)[config.Remote]
	var remote *reconcile.Sides
	if ours[config.Remote] == address && f.Config.Lookup(config.Remote).Source == "config" {
		remote, _ = reconcile.Recall(f.Config) // Whoever uses it is told what is wrong.
	}
	for _, scope := range slices.Sorted(maps.Keys(scopes)) {
		id := backend.CollectionID(scope)
		sheets = append(sheets, rulesSheet(f.Config, id, declaring[id] || mistake != nil),
			descriptionSheet(f, id), recordsSheet(f, id))
		if remote != nil {
			sheets = append(sheets, agreementSheet(remote, address, id))
		}
	}
	return sheets, nil
}

const settingsName = "setting"

// settingsSheet has the settings of the remote, and the others that all must have alike.
func settingsSheet(f *workspace.Folder, theirs, was values) sheet {
	s := sheet{name: settingsName, label: "the setting %s", only: config.Shared}
	places := placesOf(f)
	s.read = func() (values, error) {
		ours := values{}
		for _, key := range config.Shared {
			ours[key] = f.Config.Stored(key)
			err := f.Config.CheckValue(key, ours[key])
			switch {
			case err != nil:
				ours[key] = was.of(s)[key] // A mistake is not passed on.
			case isAddress(key):
				ours[key] = places.shared(ours[key], theirs.of(s)[key], was.of(s)[key])
			}
		}
		return ours, nil
	}
	s.write = func(changes values) error {
		for key, value := range changes {
			if isAddress(key) {
				value = places.own(value)
			}
			if err := f.Config.Set(key, value); err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

// rulesSheet has gates, downloads, a key and declared columns.
func rulesSheet(settings *config.Config, id backend.CollectionID, declared bool) sheet {
	s := sheet{scope: string(id), name: "rule", label: strings.TrimSuffix("the rule %s of "+string(id), " of ")}
	s.read = func() (values, error) {
		if !declared {
			return values{}, nil
		}
		rules, err := settings.Declared(id)
		return values(rules), err
	}
	s.write = func(changes values) error {
		added := map[string]json.RawMessage{}
		for name, value := range changes {
			if value != "" {
				added[name] = json.RawMessage(value)
			}
		}
		_, err := config.ParseDeclared(id, added)
		if err != nil {
			return fmt.Errorf("%w; a colleague may have a newer portolan", err)
		}
		return settings.Declare(id, config.Declared(changes))
	}
	return s
}

func descriptionSheet(f *workspace.Folder, id backend.CollectionID) sheet {
	dir := f.Path(string(id))
	return sheet{
		scope: string(id), name: "description", label: "%s in " + path.Join(string(id), layout.Metadata),
		read:  func() (values, error) { return about.Keys(dir) },
		write: func(changes values) error { return about.SetKeys(dir, changes) },
	}
}

// identitySheet has the ID of the root catalog, by which a remote tells its own catalog from a guest.
func identitySheet(f *workspace.Folder) sheet {
	s := sheet{name: "catalog", label: "the %s in " + layout.Catalog, only: []string{"id"}, yields: true}
	file := f.Path(layout.Catalog)
	s.read = func() (values, error) {
		data, err := readOptional(file)
		return values{"id": stacdoc.LeadingID(data)}, err
	}
	s.write = func(changes values) error {
		data, err := readOptional(file)
		if err != nil {
			return err
		}
		doc, err := stacdoc.Decode(data)
		if err != nil {
			return fmt.Errorf("%s: %w; mend it or delete it", file, err)
		}
		if stacdoc.Text(doc, "title") == stacdoc.TitleOf(stacdoc.Text(doc, "id")) {
			delete(doc, "title")
		}
		doc["id"] = changes["id"]
		data, err = stacdoc.Encode(doc)
		if err == nil {
			data, err = stacdoc.Catalog{Name: changes["id"]}.Document(data)
		}
		if err != nil {
			return err
		}
		return durable.WriteFile(file, data)
	}
	return s
}

// recordsSheet has the derived files that cannot be made again.
func recordsSheet(f *workspace.Folder, id backend.CollectionID) sheet {
	files := values{"gates": reconcile.GatesFile(f.Config.Root, id), "terms": f.Path(site.RememberedTerms(id))}
	s := sheet{scope: string(id), name: "record", label: "the record of %s", yields: true}
	s.only = slices.Collect(maps.Keys(files))
	s.read = func() (values, error) {
		ours := values{}
		for name, file := range files {
			data, err := readOptional(file)
			if err != nil {
				return nil, err
			}
			if json.Valid(data) {
				ours[name] = string(data)
			}
		}
		return ours, nil
	}
	s.write = func(changes values) error {
		for name, text := range changes {
			if err := durable.Replace(files[name], []byte(text)); err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

// agreementSheet has what the team last agreed on with the remote at an address.
func agreementSheet(remote *reconcile.Sides, address string, id backend.CollectionID) sheet {
	name := digest.Bytes([]byte(address))[:16]
	return sheet{
		scope: string(id), name: "remote", label: "the record of the remote", only: []string{name}, yields: true,
		read: func() (values, error) {
			text, err := remote.Agreed(id)
			return values{name: text}, err
		},
		write: func(changes values) error { return remote.SetAgreed(id, changes[name]) },
	}
}

func readOptional(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
