package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/base/yamlfile"
	"portolan/internal/config/rules"
)

// Gates and keys come from the config file alone, and from the file as it is now,
// because a server runs for months.

func (c *Config) current() (*yamlfile.File, error) {
	file, err := c.latest.Load().Reread()
	if err == nil {
		c.latest.Store(file)
	}
	return file, err
}

func (c *Config) scope(id backend.CollectionID) (*scope, error) {
	file, err := c.current()
	if err != nil {
		return &scope{}, err
	}
	s, err := readScope(file, id)
	if err != nil {
		return &scope{}, err
	}
	return s, nil
}

// Gates returns the rules for a collection: the catalog's, and its own in their place.
func (c *Config) Gates(id backend.CollectionID) (rules.Rules, error) {
	s, err := c.scope(id)
	return s.rules, err
}

// Key returns the columns that identify a collection's features, or nil.
func (c *Config) Key(id backend.CollectionID) ([]string, error) {
	s, err := c.scope(id)
	return s.key, err
}

// Declared returns what the config says of one collection, or of the catalog if id is empty.
func (c *Config) Declared(id backend.CollectionID) (Declared, error) {
	s, err := c.scope(id)
	return s.declared, err
}

// SetKey writes a collection's key to the config file. No columns remove it.
func (c *Config) SetKey(id backend.CollectionID, key []string) error {
	if err := id.Validate(); err != nil {
		return err
	}
	if len(key) == 0 {
		return c.Declare(id, Declared{keyKey: ""})
	}
	// Strings always encode.
	data, _ := json.Marshal(key)
	changes, err := ParseDeclared(id, map[string]json.RawMessage{keyKey: data})
	if err != nil {
		return fault.Errorf(backend.ErrInvalid, "%w", err)
	}
	return c.Declare(id, changes)
}

// Configured returns, sorted, the collections that have gates, a key or columns of their own,
// or a mistake there. They need not exist.
func (c *Config) Configured() []backend.CollectionID { return c.declaring(downloadsKey) }

// Declaring is Configured, with the collections that have only downloads of their own too.
func (c *Config) Declaring() []backend.CollectionID { return c.declaring("") }

// declaring is Configured for the collections that declare anything but one name.
func (c *Config) declaring(ignored string) (ids []backend.CollectionID) {
	// If the file cannot be read, Gates reports that.
	file, _ := c.current()
	for _, e := range yamlfile.Entries(cmp.Or(file, c.latest.Load()).Node(collectionsKey)) {
		id, s := backend.CollectionID(e.Key.Value), &scope{file: c.latest.Load()}
		err := s.readSection(yamlfile.Entries(e.Value), true)
		delete(s.declared, ignored)
		if id.Validate() == nil && (err != nil || len(s.declared) > 0) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Declare writes gates or a key to the config file. An empty value removes one.
func (c *Config) Declare(id backend.CollectionID, changes Declared) error {
	return c.edit(func(file *yamlfile.File) error { return declareIn(file, id, changes) })
}

func declareIn(file *yamlfile.File, id backend.CollectionID, changes Declared) error {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if changes[name] == "" {
			file.Prune(placeOf(id, name))
			continue
		}
		node, err := nodeOf(changes[name])
		if err == nil {
			err = file.Set(placeOf(id, name), node)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// placeOf is pathOf for the config file, where the dots in a column's name must not part it.
func placeOf(id backend.CollectionID, name string) string {
	if column, part, ok := cutColumnKey(name); ok {
		name = columnsKey + "." + yamlfile.Escape(column) + "." + part
	}
	return pathOf(id, name)
}

// pathOf returns the dotted key of a name in a [Declared]. Collection names have no dots.
func pathOf(id backend.CollectionID, name string) string {
	if name != keyKey && name != downloadsKey && !isAboutColumns(name) {
		name = gatesKey + "." + name
	}
	if id == "" {
		return name
	}
	return collectionsKey + "." + string(id) + "." + name
}

func isGateKey(key string) bool {
	first, _, _ := strings.Cut(key, ".")
	return first == gatesKey || first == collectionsKey || first == downloadsKey
}

// parseGateKey is the reverse of pathOf.
func parseGateKey(key string) (id backend.CollectionID, name string, err error) {
	names := append([]string{downloadsKey}, rules.Names...)
	if rest, ok := strings.CutPrefix(key, collectionsKey+"."); ok {
		collection, below, _ := strings.Cut(rest, ".")
		id = backend.CollectionID(collection)
		if err := id.Validate(); err != nil {
			return "", "", err
		}
		names = append([]string{keyKey, missingKey}, names...)
		column, _, ok := cutColumnKey(below)
		if !ok {
			column = cmp.Or(strings.TrimPrefix(strings.TrimPrefix(below, columnsKey), "."), "NAME")
		}
		for _, part := range columnParts {
			if strings.HasPrefix(below, "col") {
				names = append(names, columnsKey+"."+column+"."+part)
			}
		}
	}
	var known []string
	for _, name := range names {
		known = append(known, pathOf(id, name))
		if pathOf(id, name) == key {
			return id, name, nil
		}
	}
	return "", "", fault.Errorf(backend.ErrNotFound, "there is no setting %q; the nearest are: %s",
		key, words.Nearest(key, known))
}

// parseGate reads a setting as it is typed: a list is a,b or [a, b].
func parseGate(key, value string) (backend.CollectionID, Declared, error) {
	id, name, err := parseGateKey(key)
	if err != nil || value == "" {
		return id, Declared{name: ""}, err
	}
	s, node := &scope{declared: Declared{}}, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(value)}
	if strings.HasPrefix(node.Value, "[") && !isText(name) {
		var document yaml.Node
		if yaml.Unmarshal([]byte(node.Value), &document) != nil {
			return "", nil, fault.Errorf(backend.ErrInvalid, "the setting %s: write a list as a,b or [a, b]", key)
		}
		node = document.Content[0]
	}
	if isText(name) {
		node.Tag = "!!str"
	}
	if err := s.set(name, node); err != nil {
		// The outer error only names the gate, which the key does already.
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return "", nil, fault.Errorf(backend.ErrInvalid, "the setting %s: %w", key, err)
	}
	return id, Declared{name: s.declared[name]}, nil
}

func (c *Config) setGate(key, value string) error {
	id, changes, err := parseGate(key, value)
	if err == nil {
		_, name, _ := parseGateKey(key) // It has just been parsed.
		err = c.checkRoom(placeOf(id, name))
	}
	if err != nil {
		return err
	}
	return c.Declare(id, changes)
}

// checkRoom refuses to write below a list or a single value, which would be lost.
func (c *Config) checkRoom(key string) error {
	file, err := c.current()
	for i, r := range key {
		if err != nil || r != '.' {
			continue
		}
		if node := file.Node(key[:i]); node != nil && !isSection(node) {
			err = fault.Errorf(backend.ErrInvalid,
				"%s, line %d: %s must hold names, each on its own line and with no dash; correct it there",
				file.Path, node.Line, key[:i])
		}
	}
	return err
}

// GateSetting returns a gate or a key, as Set takes it. ok is false for other settings.
func (c *Config) GateSetting(key string) (_ Value, ok bool, _ error) {
	if !isGateKey(key) {
		return Value{}, false, nil
	}
	id, name, err := parseGateKey(key)
	if err != nil {
		return Value{}, true, err
	}
	declared, err := c.Declared(id)
	return gateValue(key, declared[name]), true, err
}

// GateSettings returns every gate and key that the config declares.
func (c *Config) GateSettings() (values []Value, _ error) {
	for _, id := range append([]backend.CollectionID{""}, c.Declaring()...) {
		declared, err := c.Declared(id)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			values = append(values, gateValue(pathOf(id, name), declared[name]))
		}
	}
	return values, nil
}

func gateValue(key, text string) Value {
	node, err := nodeOf(text)
	if err != nil {
		return Value{Key: key}
	}
	var items []string
	for _, item := range node.Content {
		items = append(items, item.Value)
	}
	short := cmp.Or(node.Value, strings.Join(items, ","))
	if _, same, err := parseGate(key, short); err != nil || !slices.Contains(slices.Collect(maps.Values(same)), text) {
		short = text // The short form would be read as something else, as when a name has a comma.
	}
	return Value{key, short, "config"}
}
