package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"portolan/internal/base/limits"
	"portolan/internal/base/rights"
	"portolan/internal/graph"
)

// rule is one line of the file of tokens.
type rule struct {
	number int
	text   string // This is the line without its comment, with one space between words.

	// A secret is looked up by its digest, so the time that takes tells nothing of it.
	digest [sha256.Size]byte
	claims map[string]string // A rule for the OIDC issuer's tokens has these, and no digest.
	caller rights.Caller
}

// oidcWord takes the place of the token in a rule for the OIDC issuer's tokens.
const oidcWord = "oidc"

var errForm = errors.New("write 'read TOKEN' or 'write TOKEN', with a token of ASCII letters, digits and signs, " +
	"and no quotes; name=NAME and refs=A,B may follow")

// parseRules returns the lines that are sound, and an error for the first that is not. No error quotes
// a line, since any word of it may be a secret.
func parseRules(text string) (rules []rule, problem error) {
	seen := map[[sha256.Size]byte]rights.Caller{}
	hasNames := strings.Contains(text, "name=") || strings.Contains(text, "refs=")
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(" "+strings.ReplaceAll(line, "\t", " "), " #")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		r, err := parseRule(words)
		if len(words) == 1 && err == nil && isHeading(words[0], hasNames) {
			err = errors.New("a word alone is a token that may change every ref; put # before a comment, " +
				"or 'write' before a token")
		}
		other, repeated := seen[r.digest]
		if err == nil && repeated && (other.Name != r.caller.Name || !slices.Equal(other.Refs, r.caller.Refs)) {
			err = errors.New("an earlier line has the same token; give each 'read TOKEN' and 'write TOKEN' its own")
			// One of the two lines was meant to narrow the other, so neither stands.
			rules = slices.DeleteFunc(rules, func(earlier rule) bool { return earlier.digest == r.digest })
		}
		if err != nil {
			if problem == nil {
				problem = fmt.Errorf("line %d: %w", i+1, err)
			}
			continue
		}
		if r.claims == nil {
			seen[r.digest] = r.caller
		}
		r.number, r.text = i+1, strings.Join(words, " ")
		rules = append(rules, r)
	}
	return rules, problem
}

var (
	heading   = regexp.MustCompile(`^(\[.*\]|.*:|[^A-Za-z0-9]+)$`)
	plainWord = regexp.MustCompile(`^[A-Z]?[a-z]{1,15}$`)
)

// isHeading reports whether a word that is alone on its line is more likely a note than a token. Anybody
// could guess it. A file with no names may be a bare list of tokens, in which a plain word is one.
func isHeading(word string, hasNames bool) bool {
	return heading.MatchString(word) || (hasNames && plainWord.MatchString(word))
}

func parseRule(words []string) (r rule, err error) {
	// A token alone may write, but "read:TOKEN" must not pass for one.
	first := keyword(words[0])
	if len(words) == 1 && first != "read" && first != "write" {
		words = []string{"write", words[0]}
	}
	level := strings.ToLower(words[0])
	if len(words) < 2 || (level != "read" && level != "write") {
		return r, errForm
	}
	settings, err := parseSettings(words[2:])
	if err != nil {
		return r, err
	}
	r.caller, err = callerOf(level == "write", settings)
	if err != nil {
		return r, err
	}
	maps.DeleteFunc(settings, func(name, _ string) bool { return name == "name" || name == "refs" })

	secret := words[1]
	if strings.EqualFold(secret, oidcWord) {
		r.claims = settings
		if len(settings) == 0 {
			return r, errors.New("say whom the rule is for, as in 'read oidc groups=analysts'")
		}
		return r, nil
	}
	unfit := func(r rune) bool { return r < '!' || r > '~' || r == '"' || r == '\'' }
	isSetting := keyword(secret) == "name" || keyword(secret) == "refs"
	if len(settings) > 0 || strings.ContainsFunc(secret, unfit) || (isSetting && strings.Contains(secret, "=")) {
		return r, errForm
	}
	r.digest = sha256.Sum256([]byte(secret))
	return r, nil
}

// keyword returns the start of a word, up to a sign that could be meant to end it.
func keyword(word string) string {
	end := strings.IndexAny(word, ":=,;")
	if end >= 0 {
		word = word[:end]
	}
	return strings.ToLower(word)
}

// parseSettings reads words of the form NAME=VALUE, whose values may be percent-encoded.
func parseSettings(words []string) (map[string]string, error) {
	settings := map[string]string{}
	for _, word := range words {
		name, encoded, _ := strings.Cut(word, "=")
		value, err := url.PathUnescape(encoded)
		if err != nil || name == "" || value == "" || strings.ContainsAny(encoded, `"'`) {
			return nil, errForm
		}
		if settings[name] != "" {
			return nil, errors.New("it sets one thing twice; list refs as refs=A,B, and give each claim's values a line each")
		}
		settings[name] = value
	}
	return settings, nil
}

func callerOf(writes bool, settings map[string]string) (rights.Caller, error) {
	c := rights.Caller{Name: settings["name"]}
	refs := settings["refs"]
	switch {
	case c.Name != "" && !isName(c.Name):
		return c, fmt.Errorf("a name has at most %d bytes, and no control characters", limits.CallerNameBytes)
	case !writes && refs != "":
		return c, errors.New("refs= says what a writer may change, and every token reads every ref; leave it out")
	case !writes:
		return c, nil
	case refs == "":
		refs = rights.Everything
	}
	c.Refs = strings.Split(refs, ",")
	for _, pattern := range c.Refs {
		if graph.CheckName(strings.ReplaceAll(pattern, "*", "x")) != nil {
			return c, errors.New("refs= takes names of branches and tags, in which * stands for any text, as in refs=dev,etl/*")
		}
	}
	return c, nil
}

func isName(name string) bool {
	return name != "" && len(name) <= limits.CallerNameBytes && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, unicode.IsControl)
}
