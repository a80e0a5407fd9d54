package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/base/yamlfile"
	"portolan/internal/config/rules"
	"portolan/internal/format/columns"
)

const (
	gatesKey       = "gates"
	collectionsKey = "collections"
	keyKey         = "key"
)

// collectionKeys are those that a collection's section can have.
var collectionKeys = []string{gatesKey, keyKey, columnsKey, missingKey, downloadsKey}

// Declared is the gates and downloads of one collection or of the catalog, and a collection's key and
// columns. Each is under its name, as JSON that is the same however the config spells it.
type Declared map[string]string

// scope is what the config says of the catalog, and then of a collection.
type scope struct {
	file     *yamlfile.File
	rules    rules.Rules
	key      []string
	columns  columns.Declarations
	formats  []string // These are the downloads.
	declared Declared // This is the last section that was read.
}

// readScope reads the catalog's section, and then a collection's unless id is empty.
// A mistake in one collection's section does not hold up the others.
func readScope(file *yamlfile.File, id backend.CollectionID) (*scope, error) {
	s := &scope{file: file}
	if file.Unread > 0 {
		return nil, s.errorAt(file.Unread, errors.New("a second YAML document would be ignored; remove the line with ---"))
	}
	if err := s.readSection(file.Entries(), false); err != nil || id == "" {
		return s, err
	}
	var section *yaml.Node
	for _, e := range yamlfile.Entries(file.Node(collectionsKey)) {
		if e.Key.Value == string(id) {
			section = e.Value
		}
	}
	return s, s.readSection(yamlfile.Entries(section), true)
}

func (s *scope) errorAt(line int, err error) error {
	return fault.Errorf(backend.ErrInvalid, "%s, line %d: %w", s.file.Path, line, err)
}

func (s *scope) readSection(entries []yamlfile.Entry, isCollection bool) error {
	s.declared = Declared{}
	for _, e := range entries {
		var err error
		switch name := e.Key.Value; {
		case name == gatesKey:
			err = s.readGates(e)
		case name == downloadsKey, (name == keyKey || name == missingKey) && isCollection:
			err = s.read(e)
		case name == columnsKey && isCollection:
			err = s.readColumns(e)
		case name == collectionsKey && !isCollection:
			err = s.checkCollections(e)
		default:
			err = checkStray(e, isCollection)
			if err != nil {
				err = s.errorAt(e.Key.Line, err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) readGates(e yamlfile.Entry) error {
	if !isSection(e.Value) {
		const advice = `gates must hold rules, each on its own line and with no dash, such as "min_rows: 1"`
		return s.errorAt(e.Key.Line, errors.New(advice))
	}
	for _, rule := range yamlfile.Entries(e.Value) {
		if rule.Key.Value == keyKey {
			return s.errorAt(rule.Key.Line, errors.New("key is not a gate; put it beside a collection's gates, or write unique"))
		}
		if isAboutColumns(rule.Key.Value) || rule.Key.Value == downloadsKey {
			return s.errorAt(rule.Key.Line, fmt.Errorf("%s is not a gate; put it beside a collection's gates", rule.Key.Value))
		}
		if err := s.read(rule); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) read(e yamlfile.Entry) error {
	if err := s.set(e.Key.Value, e.Value); err != nil {
		return s.errorAt(e.Key.Line, err)
	}
	return nil
}

// set takes in a rule, the key, the downloads, or something about columns.
func (s *scope) set(name string, node *yaml.Node) error {
	if name == downloadsKey {
		return s.setDownloads(node)
	}
	if name == keyKey {
		return s.setKey(node)
	}
	if isAboutColumns(name) {
		return s.setAboutColumns(name, node)
	}
	plain, err := s.rules.Set(name, node)
	if err != nil {
		return err
	}
	return s.declare(name, plain)
}

func (s *scope) setKey(node *yaml.Node) error {
	if node.ShortTag() == "!!null" {
		return nil
	}
	key, err := rules.Columns(node)
	if err != nil {
		return fmt.Errorf("the key: %w", err)
	}
	s.key = key
	return s.declare(keyKey, key)
}

func (s *scope) declare(name string, plain any) error {
	data, err := json.Marshal(plain)
	s.declared[name] = string(data)
	return err
}

func isSection(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode || node.ShortTag() == "!!null"
}

// checkCollections refuses gates that are under no collection's name.
func (s *scope) checkCollections(all yamlfile.Entry) error {
	if !isSection(all.Value) && holds(all.Value, collectionKeys...) {
		return s.errorAt(all.Key.Line, errors.New("collections must hold names, each on its own line and with no dash"))
	}
	for _, e := range yamlfile.Entries(all.Value) {
		var err error
		switch name := e.Key.Value; {
		case name == gatesKey && onlyRules(e.Value) || name == keyKey && !isSection(e.Value),
			(name == missingKey || name == downloadsKey) && !isSection(e.Value), name == columnsKey && onlyColumns(e.Value):
			err = fmt.Errorf("%s is not under a collection's name; indent it below one", name)
		case !holds(e.Value, collectionKeys...):
		case !isSection(e.Value):
			err = fmt.Errorf("%.80q must hold gates and key, each on its own line and with no dash", name)
		default:
			err = backend.CollectionID(name).Validate()
			for _, inner := range yamlfile.Entries(e.Value) {
				isOwn := inner.Key.Value == gatesKey || inner.Key.Value == columnsKey
				if err == nil && !isOwn && holds(inner.Value, gatesKey, columnsKey) {
					err = fmt.Errorf("the gates and columns below %.80q would be ignored; write a nested name on one line, as %.160q",
						inner.Key.Value, name+"/"+inner.Key.Value)
				}
			}
		}
		if err != nil {
			return s.errorAt(e.Key.Line, err)
		}
	}
	return nil
}

// checkStray refuses an unknown key that looks meant for gates. Any other may be the
// Python tool's.
func checkStray(e yamlfile.Entry, isCollection bool) error {
	name, expected := e.Key.Value, []string{gatesKey, collectionsKey, downloadsKey}
	if isCollection {
		expected = collectionKeys
	}
	first, _, dotted := strings.Cut(name, ".")
	switch {
	case e.Value.Anchor != "" && !slices.ContainsFunc(expected, func(known string) bool { return isSlip(name, known) }):
		return nil // An entry with a YAML anchor is there to be used elsewhere.
	case slices.Contains(rules.Names, name):
		return fmt.Errorf("the rule %s would be ignored here; indent it below gates", name)
	case name == keyKey:
		return errors.New("a key belongs to one collection; write it below collections and that collection's name")
	case name == missingKey, name == columnsKey && onlyColumns(e.Value):
		return fmt.Errorf("%s belongs to one collection; write it below collections and that collection's name", name)
	case isCollection && onlyColumns(e.Value):
		expected = []string{columnsKey}
	case dotted && slices.Contains(expected, first):
		return fmt.Errorf("%.80q would be ignored; write each part on its own line, indented below %s", name, first)
	case isCollection && (name == "primary_key" || name == "primary-key"):
		expected = []string{keyKey}
	case onlyRules(e.Value):
		expected = []string{gatesKey}
	case holds(e.Value, gatesKey) && !isCollection:
		expected = []string{collectionsKey}
	case !slices.ContainsFunc(expected, func(known string) bool { return isSlip(name, known) }):
		return nil
	}
	nearest, _, _ := strings.Cut(words.Nearest(name, expected), ",")
	return fmt.Errorf("the key %.80q would be ignored; did you mean %q?", name, nearest)
}

// isSlip reports whether name is known with one letter wrong, or two swapped. A looser
// match would take "notes" for "gates".
func isSlip(name, known string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	if !words.Close(name, known) {
		return false
	}
	sameLetters := slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(known))))
	return sameLetters || known == collectionsKey || smetrics.WagnerFischer(name, known, 1, 1, 1) <= 1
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

// ParseDeclared checks gates that come from another catalog. An empty id stands for
// the catalog's own, among which there is no key and no column.
func ParseDeclared(id backend.CollectionID, values map[string]json.RawMessage) (Declared, error) {
	s := &scope{declared: Declared{}}
	for name, data := range values {
		node, err := nodeOf(string(data))
		if err == nil && (id != "" || name != keyKey && !isAboutColumns(name)) {
			err = s.set(name, node)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.declared, nil
}

// nodeOf returns JSON as it is written in a config: a list is on one line.
func nodeOf(text string) (*yaml.Node, error) {
	var value any
	node := new(yaml.Node)
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, err
	}
	if _, isNumber := value.(float64); isNumber {
		// The encoder would write a million as 1e+06.
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(text)}, nil
	}
	err := node.Encode(value)
	if node.Kind == yaml.SequenceNode {
		node.Style = yaml.FlowStyle
	}
	return node, err
}
