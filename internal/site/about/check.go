package about

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/base/yamlfile"
)

// keys has the keys that a mapping may hold, each with those of its value. What lies
// below a key that maps to nil is not checked.
type keys map[string]keys

var providerKeys = keys{"name": nil, "roles": nil, "url": nil, "email": nil}

var documentKeys = keys{
	"title": nil, "description": nil, "license": nil, "license_url": nil, "keywords": nil, "citation": nil,
	"doi": nil, "attribution": nil, "source_url": nil, "processing_notes": nil, "known_issues": nil,
	"basemap": nil, "basemap_attribution": nil,
	"contact":   providerKeys,
	"providers": providerKeys,
	"defaults":  {"temporal": {"year": nil, "start": nil, "end": nil}, "raster": nil},

	// Only the Python tool reads these, and defaults.raster.
	"examples": nil, "authors": nil, "citations": nil, "related_dois": nil,
	"upstream_version": nil, "upstream_version_url": nil,
}

// ownPrefix starts a key that the publisher keeps for another purpose.
const ownPrefix = "x-"

// checkKeys refuses any part of a file that would be ignored.
func checkKeys(file *yamlfile.File) error {
	if file.Unread > 0 {
		return fault.Errorf(backend.ErrInvalid,
			"%s, line %d: a second YAML document would be ignored; remove the line with ---", file.Path, file.Unread)
	}
	return documentKeys.check(file.Path, "", file.Entries())
}

func (known keys) check(file, prefix string, entries []yamlfile.Entry) error {
	for _, entry := range entries {
		key := entry.Key.Value
		below, isKnown := known[key]
		if !isKnown && !strings.HasPrefix(key, ownPrefix) {
			nearest, _, _ := strings.Cut(words.Nearest(key, slices.Sorted(maps.Keys(known))), ",")
			return fault.Errorf(backend.ErrInvalid,
				"%s, line %d: there is no key %.80q; the nearest is %q, and a key of your own must start with %q",
				file, entry.Key.Line, prefix+key, prefix+nearest, ownPrefix)
		}
		if below == nil {
			continue
		}
		mappings := []*yaml.Node{entry.Value}
		if entry.Value.Kind == yaml.SequenceNode {
			mappings = entry.Value.Content
		}
		for _, mapping := range mappings {
			if err := below.check(file, prefix+key+".", yamlfile.Entries(mapping)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkPlace refuses a description that is in dir, or in its .portolan, but is not the
// file that is read.
func checkPlace(dir string) error {
	proper := filepath.Join(dir, layout.Metadata)
	home := filepath.Dir(proper)
	for _, folder := range []string{dir, home, filepath.Join(dir, strings.TrimPrefix(layout.Home, "."))} {
		entries, err := os.ReadDir(folder)
		if errors.Is(err, fs.ErrNotExist) || durable.IsNotFolder(err) {
			continue
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.IsDir() || !mayBeDescription(entry.Name(), folder == home) {
				continue
			}
			if err := checkStray(filepath.Join(folder, entry.Name()), proper); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayBeDescription reports whether a name is a slip for metadata.yaml. In .portolan,
// which holds no data, so is that of any YAML file.
func mayBeDescription(name string, inHome bool) bool {
	// Notepad adds .txt to a name.
	name = strings.TrimSuffix(strings.ToLower(name), ".txt")
	extension := filepath.Ext(name)
	if extension != ".yaml" && extension != ".yml" {
		return inHome && (name == "metadata" || name == "metadata.json")
	}
	return inHome || words.Close(strings.TrimSuffix(name, extension), "metadata")
}

// checkStray refuses a file other than proper that has a description's keys. Any other
// file is some other program's.
func checkStray(path, proper string) error {
	if sameFile(path, proper) {
		return nil
	}
	file, err := yamlfile.Read(path)
	if err != nil {
		return fault.Errorf(backend.ErrInvalid, "%w; if it describes the data, also move it to %s", err, proper)
	}
	for _, entry := range file.Entries() {
		key := strings.ToLower(entry.Key.Value)
		_, isKnown := documentKeys[key]
		if isKnown || strings.HasPrefix(key, "licen") {
			return fault.Errorf(backend.ErrInvalid,
				"%s has the key %.80q, which is read only from %s; move it there, or rename the file if it is data",
				path, entry.Key.Value, proper)
		}
	}
	return nil
}

// sameFile is true of two spellings on a file system that ignores letter case.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// tileAddress has a plain host, because a page's security policy repeats that.
var tileAddress = regexp.MustCompile(`^https?://[A-Za-z0-9.-]+(:\d+)?/[^\s"<>\\]*$`)

func checkBasemap(address string) error {
	has := func(part string) bool { return strings.Contains(address, part) }
	if tileAddress.MatchString(address) && has("{z}") && has("{x}") && has("{y}") {
		return nil
	}
	return fmt.Errorf("the basemap %.200q is not an address of tiles; "+
		"write one such as https://tiles.example.org/{z}/{x}/{y}.png", address)
}
