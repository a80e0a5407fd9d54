package featuremerge

import (
	"encoding/json"
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/base/words"
)

// Describe says in a sentence what conflicts. It calls the two sides by the names that it is given.
func Describe(c backend.FeatureConflict, source, target string) string {
	switch {
	case c.ByContent && c.Key == "":
		return "features without a key were changed on both sides, and cannot be told apart"
	case c.ByContent:
		return fmt.Sprintf("the key %s repeats, and its features were changed on both sides (%s has %s, and %s has %d)",
			c.Key, source, words.Count(c.SourceRows, "row"), target, c.TargetRows)
	case c.Source == nil && c.Target == nil:
		return fmt.Sprintf("column %q was removed on one side, and has new values on the other", c.Columns[0])
	case c.Source == nil:
		return fmt.Sprintf("feature %s was removed in %s, and has %s in %s", c.Key, source, list(c, c.Target), target)
	case c.Target == nil:
		return fmt.Sprintf("feature %s has %s in %s, and was removed in %s", c.Key, list(c, c.Source), source, target)
	}
	verb := "changed"
	if c.Added {
		verb = "added"
	}
	return fmt.Sprintf("feature %s was %s on both sides: it has %s in %s, and %s in %s",
		c.Key, verb, list(c, c.Source), source, list(c, c.Target), target)
}

func list(c backend.FeatureConflict, values map[string]json.RawMessage) string {
	const longest = 100
	var parts []string
	for _, name := range c.Columns {
		text := string(values[name])
		if len(text) > longest {
			text = strings.ToValidUTF8(text[:longest], "") + "..."
		}
		parts = append(parts, name+" = "+text)
	}
	return words.Few(parts)
}
