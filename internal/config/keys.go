package config

import (
	"cmp"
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

// This file spells what is [Declared] as settings, such as collections.parks.gates.min_rows.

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

// placeOf is pathOf for the config file, where the dots in a column's name must not part it.
func placeOf(id backend.CollectionID, name string) string {
	if column, part, ok := cutColumnKey(name); ok {
		name = columnsKey + "." + yamlfile.Escape(column) + "." + part
	}
	return pathOf(id, name)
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
		if strings.HasPrefix(below, "col") { // Columns are suggested only to somebody who seems to mean them.
			for _, part := range columnParts {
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
	return gateValue(id, name, declared[name]), true, err
}

// GateSettings returns every gate and key that the config declares.
func (c *Config) GateSettings() (values []Value, _ error) {
	for _, id := range append([]backend.CollectionID{""}, c.Declaring()...) {
		declared, err := c.Declared(id)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			values = append(values, gateValue(id, name, declared[name]))
		}
	}
	return values, nil
}

// parseGate returns a value as a [Declared] has it, given how it is typed: a list is a,b or [a, b].
func parseGate(name, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(typed)}
	if isText(name) {
		node.Tag = "!!str"
	} else if strings.HasPrefix(node.Value, "[") {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(node.Value), &document); err != nil {
			return "", errors.New("write a list as a,b or [a, b]")
		}
		node = document.Content[0]
	}
	s := &scope{declared: Declared{}}
	if err := s.set(name, node); err != nil {
		// An error that wraps another only names the gate, which the setting's key does already.
		return "", cmp.Or(errors.Unwrap(err), err)
	}
	return s.declared[name], nil
}

// gateValue is the reverse of parseGate.
func gateValue(id backend.CollectionID, name, declared string) Value {
	node, err := nodeOf(declared)
	if err != nil {
		return Value{Key: pathOf(id, name)}
	}
	var items []string
	for _, item := range node.Content {
		items = append(items, item.Value)
	}
	short := cmp.Or(node.Value, strings.Join(items, ","))
	again, err := parseGate(name, short)
	if err != nil || again != declared {
		short = declared // The short form would be read as something else, as when a name has a comma.
	}
	return Value{pathOf(id, name), short, "config"}
}
