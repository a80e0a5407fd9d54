package config

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/yamlfile"
	"portolan/internal/config/rules"
)

// Gates, downloads, keys and columns come from the config file alone, and from the file as it is now,
// because a server runs for months.

// sections is one state of the config file. What takes a pass over all its collections is worked out once, when
// it is first needed, because a command may ask about each of them.
type sections struct {
	file *yamlfile.File
	own  map[backend.CollectionID]*yaml.Node // It has each collection's section.

	catalog   func() (*scope, error)
	declaring func() (all, configured []backend.CollectionID)
}

// remember makes a file the latest state.
func (c *Config) remember(file *yamlfile.File) *sections {
	last := c.latest.Load()
	if last != nil && last.file == file {
		return last
	}
	s := &sections{file: file, own: map[backend.CollectionID]*yaml.Node{}}
	for _, e := range yamlfile.Entries(file.Node(collectionsKey)) {
		s.own[backend.CollectionID(e.Key.Value)] = e.Value
	}
	s.catalog = sync.OnceValues(s.readCatalog)
	s.declaring = sync.OnceValues(s.findDeclaring)
	c.latest.Store(s)
	return s
}

// current reads the config file again. If that fails, the last state comes with the error.
func (c *Config) current() (*sections, error) {
	last := c.latest.Load()
	file, err := last.file.Reread()
	if err != nil {
		return last, err
	}
	return c.remember(file), nil
}

func (s *sections) readCatalog() (*scope, error) {
	catalog := &scope{file: s.file}
	if s.file.Unread > 0 {
		return nil, catalog.errorAt(s.file.Unread,
			errors.New("a second YAML document would be ignored; remove the line with ---"))
	}
	return catalog, catalog.readSection(s.file.Entries(), catalog.readOfCatalog)
}

func (s *sections) findDeclaring() (all, configured []backend.CollectionID) {
	for _, id := range slices.Sorted(maps.Keys(s.own)) {
		own := &scope{file: s.file}
		err := own.readSection(yamlfile.Entries(s.own[id]), own.readOfCollection)
		if id.Validate() != nil || err == nil && len(own.declared) == 0 {
			continue
		}
		all = append(all, id)
		delete(own.declared, downloadsKey)
		if err != nil || len(own.declared) > 0 {
			configured = append(configured, id)
		}
	}
	return all, configured
}

// scope reads the catalog's section, and then a collection's unless id is empty. A mistake in one
// collection's section does not hold up the others.
func (c *Config) scope(id backend.CollectionID) (scope, error) {
	now, err := c.current()
	if err != nil {
		return scope{}, err
	}
	catalog, err := now.catalog()
	if err != nil {
		return scope{}, err
	}
	s := *catalog
	if id == "" {
		return s, nil
	}
	if err := s.readSection(yamlfile.Entries(now.own[id]), s.readOfCollection); err != nil {
		return scope{}, err
	}
	return s, nil
}

// Gates returns the rules for a collection: the catalog's, and its own in their place.
// Callers must not change the lists in them.
func (c *Config) Gates(id backend.CollectionID) (rules.Rules, error) {
	s, err := c.scope(id)
	return s.rules, err
}

// Key returns the columns that identify a collection's features, or nil.
func (c *Config) Key(id backend.CollectionID) ([]string, error) {
	s, err := c.scope(id)
	return s.key, err
}

// Downloads returns the formats that are made of a collection's current version. Its own list takes
// the place of the catalog's.
func (c *Config) Downloads(id backend.CollectionID) ([]string, error) {
	s, err := c.scope(id)
	return slices.Clone(s.formats), err
}

// Declared returns what the config says of one collection, or of the catalog if id is empty.
func (c *Config) Declared(id backend.CollectionID) (Declared, error) {
	s, err := c.scope(id)
	return maps.Clone(s.declared), err
}

// Configured returns, sorted, the collections that have gates, a key or columns of their own,
// or a mistake there. They need not exist.
func (c *Config) Configured() []backend.CollectionID {
	now, _ := c.current() // If the file cannot be read, Gates reports that.
	_, configured := now.declaring()
	return slices.Clone(configured)
}

// Declaring is Configured, with the collections that have only downloads of their own too.
func (c *Config) Declaring() []backend.CollectionID {
	now, _ := c.current() // If the file cannot be read, Gates reports that.
	all, _ := now.declaring()
	return slices.Clone(all)
}
