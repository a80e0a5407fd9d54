package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/rights"
	"portolan/internal/base/words"
)

// Keep says how much of the history of engines' tables one ref keeps.
type Keep struct {
	All   bool
	Count int           // So many of each table's newest snapshots are kept.
	Age   time.Duration // Whatever was current this recently is kept too.
}

// Policy is the setting retention. It is empty if that is not set.
type Policy []refRule

type refRule struct {
	refs string // This is a pattern, or empty in the default rule.
	keep Keep
}

// For returns the first rule whose pattern matches a ref, or else the default. With neither, all is kept.
func (p Policy) For(ref string) Keep {
	keep := Keep{All: true}
	for _, rule := range p {
		if rule.refs == "" {
			keep = rule.keep
		} else if rights.Matches(rule.refs, ref) {
			return rule.keep
		}
	}
	return keep
}

// patternFor returns the first pattern that matches a ref, or "".
func (p Policy) patternFor(ref string) string {
	for _, rule := range p {
		if rule.refs != "" && rights.Matches(rule.refs, ref) {
			return rule.refs
		}
	}
	return ""
}

// exceeds reports whether k may keep something that other does not.
func (k Keep) exceeds(other Keep) bool {
	return !other.All && (k.All || k.Count > other.Count || k.Age > other.Age)
}

// Unused returns the patterns that match none of some refs, and that keep more than one of those does.
// If such a pattern is misspelt, history is lost for good. So one that is nearly a ref's name is an error.
func (p Policy) Unused(refs []string) (patterns []string, err error) {
	for _, rule := range p {
		matches := func(ref string) bool { return rights.Matches(rule.refs, ref) }
		if rule.refs == "" || slices.ContainsFunc(refs, matches) {
			continue
		}
		atRisk := slices.DeleteFunc(slices.Clone(refs), func(ref string) bool { return !rule.keep.exceeds(p.For(ref)) })
		meant := slices.IndexFunc(atRisk, func(ref string) bool { return misspells(rule.refs, ref) })
		if meant >= 0 {
			return nil, fault.Errorf(backend.ErrInvalid,
				"nothing was deleted: the setting %s has a rule for %s, which matches no branch or tag; "+
					"did you mean %s? Correct the rule or remove it", Retention, rule.refs, atRisk[meant])
		}
		if len(atRisk) > 0 {
			patterns = append(patterns, rule.refs)
		}
	}
	return patterns, nil
}

// misspells reports whether a pattern looks like a slip for a ref's name, or for its first part, as elt/* is for etl/a.
func misspells(pattern, ref string) bool {
	const shortest = 3 // Any two shorter names are alike.
	if folder, found := strings.CutSuffix(pattern, "/*"); found {
		pattern = folder
		ref = ref[:max(0, strings.Index(ref, "/"))]
	}
	return min(len(pattern), len(ref)) >= shortest && words.IsSlip(pattern, ref)
}

// Policy returns the policy for engines' tables.
func (c *Config) Policy() (Policy, error) {
	node := c.file().Node(Retention)
	if node != nil && (node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode) {
		return nil, fault.Errorf(backend.ErrInvalid, "%s: %s must be one line, such as %q", c.file().Path, Retention,
			examplePolicy)
	}
	text, err := c.Checked(Retention)
	if err != nil || text == "" {
		return nil, err
	}
	return parsePolicy(text)
}

const examplePolicy = "30d, main=90d+10, etl/*=3, audit=all"

func checkPolicy(text string) error {
	_, err := parsePolicy(text)
	return err
}

var refPattern = regexp.MustCompile(`^[A-Za-z*][A-Za-z0-9./_*-]{0,255}$`)

func parsePolicy(text string) (policy Policy, err error) {
	given := map[string]bool{}
	for part := range strings.SplitSeq(text, ",") {
		pattern, value, patterned := strings.Cut(part, "=")
		if !patterned {
			pattern, value = "", part
		}
		pattern = strings.TrimSpace(pattern)
		keep, ok := parseKeep(value)
		if !ok || (patterned && !refPattern.MatchString(pattern)) {
			return nil, fmt.Errorf("%.60q is not a rule; write an age, a count, both or all, as in %q",
				strings.TrimSpace(part), examplePolicy)
		}
		if given[pattern] {
			return nil, fmt.Errorf("%.60q is a second rule for the same refs; join an age and a count with +, as in 7d+10",
				strings.TrimSpace(part))
		}
		given[pattern] = true
		// A pattern that matches the text of a later one matches all that one's refs.
		earlier := policy.patternFor(pattern)
		if patterned && earlier != "" {
			return nil, fmt.Errorf("the rule %.60q would never apply, because %s comes first; put it before that",
				strings.TrimSpace(part), earlier)
		}
		policy = append(policy, refRule{pattern, keep})
	}
	if given[""] && given[rights.Everything] {
		return nil, errors.New("the rule with no pattern would never apply, because * matches every ref; remove one")
	}
	return policy, nil
}

func parseKeep(text string) (keep Keep, ok bool) {
	if strings.TrimSpace(text) == "all" {
		return Keep{All: true}, true
	}
	for term := range strings.SplitSeq(text, "+") {
		term = strings.TrimSpace(term)
		count, notCount := strconv.Atoi(term)
		age, isAge := ParseAge(term)
		switch {
		case notCount == nil && count > 0 && keep.Count == 0:
			keep.Count = count
		// Minutes are refused, because somebody who writes 6m may well mean months.
		case notCount != nil && isAge && keep.Age == 0 && !strings.HasSuffix(term, "m"):
			keep.Age = age
		default:
			return keep, false
		}
	}
	return keep, true
}

var longAge = regexp.MustCompile(`^(\d{1,5})([dwy])$`)

var hoursIn = map[string]int{"d": 24, "w": 7 * 24, "y": 365 * 24}

// ParseAge adds days, weeks and years to Go's durations.
func ParseAge(text string) (time.Duration, bool) {
	match := longAge.FindStringSubmatch(text)
	if match != nil {
		count, _ := strconv.Atoi(match[1])
		text = strconv.Itoa(count*hoursIn[match[2]]) + "h"
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age >= 0
}
