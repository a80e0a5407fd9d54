package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/base/yamlfile"
	"portolan/internal/config/rules"
)

// This file refuses what looks meant for gates, keys or columns but is where it would be ignored. Any other
// unknown key may be the Python tool's, and is passed over.

// checkCollections refuses gates that are under no collection's name.
func (s *scope) checkCollections(all yamlfile.Entry) error {
	if !isSection(all.Value) && holds(all.Value, collectionKeys...) {
		return s.errorAt(all.Key.Line, errors.New("collections must hold names, each on its own line and with no dash"))
	}
	for _, e := range yamlfile.Entries(all.Value) {
		if err := checkCollection(e.Key.Value, e.Value); err != nil {
			return s.errorAt(e.Key.Line, err)
		}
	}
	return nil
}

// checkCollection checks the shape of what is under a name in the section collections.
func checkCollection(name string, section *yaml.Node) error {
	switch {
	case isDeclaration(name, section):
		return fmt.Errorf("%s is not under a collection's name; indent it below one", name)
	case !holds(section, collectionKeys...):
		return nil
	case !isSection(section):
		return fmt.Errorf("%.80q must hold gates and key, each on its own line and with no dash", name)
	}
	if err := backend.CollectionID(name).Validate(); err != nil {
		return err
	}
	for _, e := range yamlfile.Entries(section) {
		inner := e.Key.Value
		if inner != gatesKey && inner != columnsKey && holds(e.Value, gatesKey, columnsKey) {
			return fmt.Errorf("the gates and columns below %.80q would be ignored; write a nested name on one line, as %.160q",
				inner, name+"/"+inner)
		}
	}
	return nil
}

// isDeclaration tells one of collectionKeys with its value from a collection that has such a name.
func isDeclaration(name string, value *yaml.Node) bool {
	switch name {
	case gatesKey:
		return onlyRules(value)
	case columnsKey:
		return onlyColumns(value)
	}
	return slices.Contains(collectionKeys, name) && !isSection(value)
}

// checkStray checks an entry of a section whose key is none of those that are expected there.
func checkStray(e yamlfile.Entry, expected []string) error {
	name := e.Key.Value
	inCollection := slices.Contains(expected, keyKey)
	isMisspelt := slices.ContainsFunc(expected, func(known string) bool { return isSlip(name, known) })
	first, _, dotted := strings.Cut(name, ".")
	var meant string
	switch {
	case e.Value.Anchor != "" && !isMisspelt:
		return nil // An entry with a YAML anchor is there to be used elsewhere.
	case slices.Contains(rules.Names, name):
		return fmt.Errorf("the rule %s would be ignored here; indent it below gates", name)
	case name == keyKey:
		return errors.New("a key belongs to one collection; write it below collections and that collection's name")
	case name == missingKey, name == columnsKey && onlyColumns(e.Value):
		return fmt.Errorf("%s belongs to one collection; write it below collections and that collection's name", name)
	case inCollection && onlyColumns(e.Value):
		meant = columnsKey
	case dotted && slices.Contains(expected, first):
		return fmt.Errorf("%.80q would be ignored; write each part on its own line, indented below %s", name, first)
	case inCollection && (name == "primary_key" || name == "primary-key"):
		meant = keyKey
	case onlyRules(e.Value):
		meant = gatesKey
	case !inCollection && holds(e.Value, gatesKey):
		meant = collectionsKey
	case isMisspelt:
		meant, _, _ = strings.Cut(words.Nearest(name, expected), ",")
	default:
		return nil
	}
	return fmt.Errorf("the key %.80q would be ignored; did you mean %q?", name, meant)
}

// isSlip is words.IsSlip, and allows one more mistake in the longest key.
func isSlip(name, known string) bool {
	name = strings.TrimSpace(name)
	return words.IsSlip(name, known) || known == collectionsKey && words.Close(name, known)
}

func onlyRules(node *yaml.Node) bool {
	entries := yamlfile.Entries(node)
	other := func(e yamlfile.Entry) bool { return !slices.Contains(rules.Names, e.Key.Value) }
	return len(entries) > 0 && !slices.ContainsFunc(entries, other)
}

// onlyColumns reports whether a mapping holds nothing but declarations of columns.
func onlyColumns(node *yaml.Node) bool {
	entries := yamlfile.Entries(node)
	other := func(e yamlfile.Entry) bool {
		parts := yamlfile.Entries(e.Value)
		return len(parts) == 0 || !slices.Contains(columnParts, parts[0].Key.Value)
	}
	return len(entries) > 0 && !slices.ContainsFunc(entries, other)
}

// holds reports whether a mapping at any depth has one of those keys.
func holds(node *yaml.Node, keys ...string) bool {
	if node.Kind == yaml.SequenceNode {
		return slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return holds(item, keys...) })
	}
	return slices.ContainsFunc(yamlfile.Entries(node), func(e yamlfile.Entry) bool {
		return slices.Contains(keys, e.Key.Value) || holds(e.Value, keys...)
	})
}
