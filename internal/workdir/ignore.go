package workdir

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
	"portolan/internal/config"
)

// rule is one line of a .portolanignore, which has the syntax of .gitignore.
type rule struct {
	base    string // base is the folder at which the pattern starts.
	pattern string
	negated bool
	dirOnly bool
}

// Ignored reports whether a .portolanignore matches a file.
func Ignored(root, file string) (bool, error) {
	dir, err := config.Resolve(filepath.Dir(file))
	if err != nil {
		return false, err
	}
	above, err := rulesAbove(root, dir)
	if err != nil {
		return false, err
	}
	own, err := readRules(dir, dir)
	return ignored(append(above, own...), filepath.Join(dir, filepath.Base(file)), false), err
}

// rulesAbove reads the ignore files from root down to dir's parent. To a folder outside
// the catalog it applies the catalog's own ignore file.
func rulesAbove(root, dir string) ([]rule, error) {
	if root == dir {
		return nil, nil
	}
	relative, err := filepath.Rel(root, dir)
	if err != nil || relative == "." || !filepath.IsLocal(relative) {
		return readRules(root, dir)
	}
	parent := filepath.Dir(dir)
	above, err := rulesAbove(root, parent)
	if err != nil {
		return nil, err
	}
	own, err := readRules(parent, parent)
	return append(above, own...), err
}

// readRules reads the ignore file in dir, whose patterns start at base.
func readRules(dir, base string) ([]rule, error) {
	file := filepath.Join(dir, layout.Ignore)
	data, err := textfile.Read(file, limits.SettingsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var rules []rule
	for i, line := range strings.Split(norm.NFC.String(string(data)), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		r := rule{base: base}
		line, r.negated = strings.CutPrefix(line, "!")
		r.pattern, r.dirOnly = strings.CutSuffix(slashes(line), "/")
		if !strings.Contains(r.pattern, "/") {
			r.pattern = "**/" + r.pattern
		}
		r.pattern = strings.TrimPrefix(strings.TrimPrefix(r.pattern, "./"), "/")
		if !doublestar.ValidatePattern(r.pattern) {
			return nil, fault.Errorf(backend.ErrInvalid,
				"%s, line %d: %q is not a pattern; close its brackets, or put \\ before them", file, i+1, line)
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// slashes reads a backslash as Windows users mean it, unless it escapes a character
// that is special. Missing such a rule would publish a file that was meant to stay.
func slashes(pattern string) string {
	out := []byte(pattern)
	for i, c := range out {
		if c == '\\' && (i+1 == len(out) || !strings.ContainsRune(`[]{}!# ?`, rune(out[i+1]))) {
			out[i] = '/'
		}
	}
	return string(out)
}

// ignored applies the rules in order; the last that matches decides.
func ignored(rules []rule, path string, isDir bool) bool {
	verdict := false
	for _, r := range rules {
		relative, err := filepath.Rel(r.base, path)
		if err != nil || (r.dirOnly && !isDir) {
			continue
		}
		if doublestar.MatchUnvalidated(r.pattern, norm.NFC.String(filepath.ToSlash(relative))) {
			verdict = !r.negated
		}
	}
	return verdict
}
