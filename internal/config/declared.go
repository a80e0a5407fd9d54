package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/yamlfile"
	"portolan/internal/config/rules"
	"portolan/internal/format/columns"
)

const (
	gatesKey       = "gates"
	collectionsKey = "collections"
	keyKey         = "key"
	downloadsKey   = "downloads"
)

// These are the keys that are read in the catalog's section, and in a collection's.
var (
	catalogKeys    = []string{gatesKey, collectionsKey, downloadsKey}
	collectionKeys = []string{gatesKey, keyKey, columnsKey, missingKey, downloadsKey}
)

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

// errorAt says where in the file a mistake is. It returns nil for nil.
func (s *scope) errorAt(line int, err error) error {
	if err == nil {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid, "%s, line %d: %w", s.file.Path, line, err)
}

// readSection passes each entry of a section to read.
func (s *scope) readSection(entries []yamlfile.Entry, read func(yamlfile.Entry) error) error {
	s.declared = Declared{}
	for _, e := range entries {
		if err := read(e); err != nil {
			return err
		}
	}
	return nil
}

// readOfCatalog takes in an entry at the top of the file.
func (s *scope) readOfCatalog(e yamlfile.Entry) error {
	switch e.Key.Value {
	case gatesKey:
		return s.readGates(e)
	case downloadsKey:
		return s.read(e)
	case collectionsKey:
		return s.checkCollections(e)
	}
	return s.errorAt(e.Key.Line, checkStray(e, catalogKeys))
}

// readOfCollection takes in an entry below a collection's name.
func (s *scope) readOfCollection(e yamlfile.Entry) error {
	switch e.Key.Value {
	case gatesKey:
		return s.readGates(e)
	case downloadsKey, keyKey, missingKey:
		return s.read(e)
	case columnsKey:
		return s.readColumns(e)
	}
	return s.errorAt(e.Key.Line, checkStray(e, collectionKeys))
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
	err := s.set(e.Key.Value, e.Value)
	return s.errorAt(e.Key.Line, err)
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

func (s *scope) setDownloads(node *yaml.Node) error {
	if node.ShortTag() == "!!null" {
		return nil
	}
	advice := fmt.Sprintf("write a list of some of %s, or none", strings.Join(layout.DownloadFormats, ", "))
	asked := strings.Split(node.Value, ",")
	if node.Kind != yaml.ScalarNode && node.Decode(&asked) != nil {
		return fmt.Errorf("%s must be a list; %s", downloadsKey, advice)
	}
	for i, name := range asked {
		asked[i] = strings.ToLower(strings.TrimSpace(name))
		isNone := len(asked) == 1 && (asked[i] == "none" || asked[i] == "false")
		if !isNone && !slices.Contains(layout.DownloadFormats, asked[i]) {
			return fmt.Errorf("there are no %s as %.40q; %s", downloadsKey, name, advice)
		}
	}
	unasked := func(format string) bool { return !slices.Contains(asked, format) }
	s.formats = slices.DeleteFunc(slices.Clone(layout.DownloadFormats), unasked)
	return s.declare(downloadsKey, s.formats)
}

func (s *scope) declare(name string, plain any) error {
	data, err := json.Marshal(plain)
	s.declared[name] = string(data)
	return err
}

func isSection(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode || node.ShortTag() == "!!null"
}

// ParseDeclared checks gates that come from another catalog. An empty id stands for
// the catalog's own, among which there is no key and no column.
func ParseDeclared(id backend.CollectionID, values map[string]json.RawMessage) (Declared, error) {
	s := &scope{declared: Declared{}}
	for name, data := range values {
		node, err := nodeOf(string(data))
		if err != nil {
			return nil, err
		}
		if id == "" && (name == keyKey || isAboutColumns(name)) {
			continue
		}
		if err := s.set(name, node); err != nil {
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
