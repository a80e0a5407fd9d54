package access

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// claims are what a token says of its bearer.
type claims map[string]any

// at returns a claim. A name with dots may lead into one, as "realm_access.roles" does.
func (c claims) at(name string) any {
	if value, found := c[name]; found {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	inner, nested := c[first].(map[string]any)
	if !nested {
		return nil
	}
	return claims(inner).at(rest)
}

// meet reports whether the token has each wanted value.
func (c claims) meet(wanted map[string]string) bool {
	for name, want := range wanted {
		if !c.has(name, want) {
			return false
		}
	}
	return true
}

// lacking returns the claims that rules name and the token does not have. They may be misspelt.
func (c claims) lacking(rules []rule) []string {
	names := map[string]bool{}
	for _, r := range rules {
		for name := range r.claims {
			if c.at(name) == nil {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// has reports whether a claim is that value, or a list with it.
func (c claims) has(name, want string) bool {
	switch value := c.at(name).(type) {
	case []any:
		return slices.Contains(value, any(want))
	case bool:
		return strconv.FormatBool(value) == want
	case string:
		isScopes := name == "scope" || name == "scp" // OAuth lists those with spaces between them.
		return value == want || (isScopes && slices.Contains(strings.Fields(value), want))
	}
	return false
}

// name returns the first usable name among a claim, the email and the subject.
func (c claims) name(claim string) string {
	for _, from := range []string{claim, "email", "sub"} {
		if name, _ := c.at(from).(string); isName(name) {
			return name
		}
	}
	return ""
}
