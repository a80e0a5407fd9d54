package rules

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/internal/geo/crs"
)

// This file reads the values of rules.

var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// readSwitch leaves "no" and its like to be column names, where they are quoted.
func readSwitch(node *yaml.Node) (on, ok bool) {
	word := strings.ToLower(node.Value)
	on, ok = switches[word]
	ok = ok && node.Kind == yaml.ScalarNode && (node.Style == 0 || word == "true" || word == "false")
	return on && ok, ok
}

func readOn(node *yaml.Node) (bool, error) {
	if on, _ := readSwitch(node); !on {
		return false, errors.New("write true or false")
	}
	return true, nil
}

// items returns the texts in a list, or between the commas of a value without quotes.
func items(node *yaml.Node) (texts []string, ok bool) {
	switch {
	case node.Kind == yaml.ScalarNode && node.Style == 0:
		for text := range strings.SplitSeq(node.Value, ",") {
			texts = append(texts, strings.TrimSpace(text))
		}
	case node.Kind == yaml.ScalarNode:
		texts = []string{node.Value}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			if item.Alias != nil {
				item = item.Alias
			}
			if item.Kind != yaml.ScalarNode || item.ShortTag() == "!!null" {
				return nil, false
			}
			texts = append(texts, item.Value)
		}
	}
	return texts, len(texts) > 0 && !slices.Contains(texts, "")
}

// Columns reads the name of a column, or a list of them.
func Columns(node *yaml.Node) ([]string, error) {
	names, ok := items(node)
	_, isSwitch := readSwitch(node)
	if !ok || isSwitch {
		return nil, errors.New("write a column's name, or a list such as [id, name]")
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return nil, fmt.Errorf("the column %.80q is listed twice; remove one", name)
		}
		seen[name] = true
	}
	return names, nil
}

func readCount(node *yaml.Node) (*int64, error) {
	count, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(node.Value), "_", ""), 10, 64)
	if err != nil || count < 0 {
		return nil, errors.New("write a whole number of rows with no separators, such as 1000")
	}
	return &count, nil
}

var percentPattern = regexp.MustCompile(`^(\d{1,15}|\d{0,15}\.\d{1,15})\p{Zs}*(%?)$`)

func readPercent(node *yaml.Node) (*float64, error) {
	match := percentPattern.FindStringSubmatch(strings.TrimSpace(node.Value))
	if match == nil {
		return nil, errors.New("write a percentage such as 10% or 2.5%")
	}
	if match[2] == "" && strings.Contains(match[1], ".") {
		hundredfold, _ := strconv.ParseFloat(match[1]+"e2", 64) // The pattern lets only numbers through.
		return nil, fmt.Errorf("%s is ambiguous; write %s%% or %s%%", match[1], number(hundredfold), match[1])
	}
	percent, err := strconv.ParseFloat(match[1], 64)
	return &percent, err
}

func readBox(node *yaml.Node) (*[4]float64, error) {
	const advice = "write [west, south, east, north] in degrees, such as [3.2, 50.7, 7.3, 53.6]"
	texts, ok := items(node)
	if !ok || len(texts) != 4 {
		return nil, errors.New(advice)
	}
	var box [4]float64
	for i, limit := range [4]float64{180, 90, 180, 90} {
		degrees, err := strconv.ParseFloat(texts[i], 64)
		if err != nil || math.IsNaN(degrees) || math.Abs(degrees) > limit {
			return nil, fmt.Errorf("%.40q is not a number from -%v to %v; %s", texts[i], limit, limit, advice)
		}
		box[i] = degrees
	}
	if box[1] > box[3] {
		return nil, errors.New("its south is above its north; " + advice)
	}
	return &box, nil
}

func readCRS(node *yaml.Node) (crs.CRS, error) {
	system, err := crs.Parse(node.Value)
	if err != nil || !system.Known() {
		return crs.CRS{}, errors.New("write a code such as EPSG:28992, or WKT or PROJJSON in quotes")
	}
	return system, system.Check()
}

func number(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
