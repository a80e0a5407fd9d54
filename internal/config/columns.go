package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/words"
	"portolan/internal/base/yamlfile"
	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/moment"
)

// A [Declared] has each part of a column's declaration under a name such as columns.depth.unit.
const (
	columnsKey = "columns"
	missingKey = "missing"
)

var columnParts = []string{"type", "format", missingKey, "description", "unit", "was"}

// cutColumnKey takes apart such a name. A column's own name may have dots.
func cutColumnKey(name string) (column, part string, ok bool) {
	rest, ok := strings.CutPrefix(name, columnsKey+".")
	dot := strings.LastIndex(rest, ".")
	if !ok || dot <= 0 {
		return "", "", false
	}
	return rest[:dot], rest[dot+1:], true
}

// isAboutColumns reports whether a name in a [Declared] is of a column or of the marks for missing values.
func isAboutColumns(name string) bool {
	return name == missingKey || strings.HasPrefix(name, columnsKey+".")
}

func (s *scope) readColumns(all yamlfile.Entry) error {
	if !isSection(all.Value) {
		const advice = `columns must hold names, each on its own line and with no dash, such as "depth: {type: float64}"`
		return s.errorAt(all.Key.Line, errors.New(advice))
	}
	for _, column := range yamlfile.Entries(all.Value) {
		if !isSection(column.Value) {
			return s.errorAt(column.Key.Line,
				fmt.Errorf("the column %.80q must hold its declarations, as in {type: float64, unit: m}", column.Key.Value))
		}
		for _, part := range yamlfile.Entries(column.Value) {
			if err := s.setColumn(column.Key.Value, part.Key.Value, part.Value); err != nil {
				return s.errorAt(part.Key.Line, err)
			}
		}
	}
	return nil
}

// setAboutColumns takes in one of the names that isAboutColumns accepts.
func (s *scope) setAboutColumns(name string, node *yaml.Node) (err error) {
	if name != missingKey {
		column, part, _ := cutColumnKey(name)
		return s.setColumn(column, part, node)
	}
	s.columns.Missing, err = readMarks(node)
	if err != nil || s.columns.Missing == nil {
		return err
	}
	return s.declare(name, s.columns.Missing)
}

func (s *scope) setColumn(column, part string, node *yaml.Node) error {
	if column == "" || strings.ContainsRune(column, 0) {
		return errors.New("a column has no name; write it as in columns.depth.type")
	}
	d := s.columns.Columns[column]
	plain, err := setPart(&d, part, node)
	if err == nil && d.Was == column {
		err = errors.New("was must be another name than its own")
	}
	if err != nil {
		return fmt.Errorf("the column %.80q: %w", column, err)
	}
	if plain == nil {
		return nil
	}
	if s.columns.Columns == nil {
		s.columns.Columns = map[string]columns.Declaration{}
	}
	s.columns.Columns[column] = d
	return s.declare(columnsKey+"."+column+"."+part, plain)
}

// setPart returns the one way to write the part's value, or nil if it has none.
func setPart(d *columns.Declaration, part string, node *yaml.Node) (plain any, err error) {
	if !slices.Contains(columnParts, part) {
		return nil, fmt.Errorf("%.40q would be ignored; the nearest are: %s (text that has a comma needs quotes)",
			part, words.Nearest(part, columnParts))
	}
	text := strings.TrimSpace(node.Value)
	switch {
	case node.Kind == yaml.ScalarNode && text == "" && part != missingKey, node.ShortTag() == "!!null" && text == "":
		return nil, nil
	case part == missingKey:
		d.Missing, err = readMarks(node)
		return d.Missing, err
	case node.Kind != yaml.ScalarNode || !utf8.ValidString(text):
		return nil, fmt.Errorf("%s must be one text; put quotes around it", part)
	case len(text) > limits.MeaningBytes:
		return nil, fmt.Errorf("its %s is longer than the limit of %d bytes; shorten it", part, limits.MeaningBytes)
	}
	switch part {
	case "type":
		d.Type, err = columns.ParseType(text)
		return columns.Field{Type: d.Type}.ExactType(), err
	case "format":
		d.Format = text
		_, err = typeOfFormat(text)
	case "description":
		d.Description = text
	case "unit":
		d.Unit = text
	default:
		text = node.Value
		d.Was = text
	}
	return text, err
}

// typeOfFormat returns the type of a column that has only a format.
func typeOfFormat(format string) (string, error) {
	if infer.IsNumberFormat(format) {
		return "double", nil
	}
	layout, err := moment.NewLayout(format)
	switch {
	case !layout.Dated:
		return "time", err
	case layout.Zoned:
		return "timestamptz", nil
	case layout.Timed:
		return "timestamp", nil
	}
	return "date", nil
}

// readMarks reads a mark, or a list of them. Each is taken as it is written, be that null or -9999.
func readMarks(node *yaml.Node) ([]string, error) {
	items := node.Content
	switch {
	case node.ShortTag() == "!!null" && node.Value == "":
		return nil, nil
	case node.Kind == yaml.ScalarNode && node.Style == 0:
		for text := range strings.SplitSeq(node.Value, ",") {
			items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: text})
		}
	case node.Kind != yaml.SequenceNode:
		items = []*yaml.Node{node}
	}
	marks := []string{}
	for _, item := range items {
		if item.Alias != nil {
			item = item.Alias
		}
		if item.Kind != yaml.ScalarNode || len(items) > limits.MissingMarks {
			return nil, fmt.Errorf(`missing must be a list of at most %d marks, such as [NA, "-9999"]`, limits.MissingMarks)
		}
		marks = append(marks, strings.TrimSpace(item.Value))
	}
	return marks, nil
}

// isText reports whether a name in a [Declared] holds text, which may then start with a bracket.
func isText(name string) bool {
	_, part, isColumn := cutColumnKey(name)
	return isColumn && part != missingKey
}

// Columns returns what the config declares of a collection's columns.
func (c *Config) Columns(id backend.CollectionID) (columns.Declarations, error) {
	s, err := c.scope(id)
	if err != nil {
		return s.columns, err
	}
	renamed := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.columns.Columns)) {
		d, err := complete(s.columns.Columns[name])
		other := renamed[d.Was]
		if err == nil && d.Was != "" && other != "" {
			err = fmt.Errorf("the column %q was %q too; remove one of the two", other, d.Was)
		}
		if err != nil {
			return columns.Declarations{},
				fault.Errorf(backend.ErrInvalid, "%s: the column %.80q of %s: %w", s.file.Path, name, id, err)
		}
		s.columns.Columns[name] = d
		renamed[d.Was] = name
	}
	return s.columns, nil
}

// complete gives a declaration the type that its format implies, and checks that the two agree.
func complete(d columns.Declaration) (columns.Declaration, error) {
	if d.Format == "" {
		return d, nil
	}
	implied, err := typeOfFormat(d.Format)
	if err != nil {
		return d, err
	}
	if d.Type == "" || d.Type == "timestamp" && implied == "timestamptz" {
		d.Type = implied
	}
	_, err = infer.NewParser(d.Type, d.Format, columns.Settled{})
	return d, err
}
