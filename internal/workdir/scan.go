// Package workdir works with the files that a publisher keeps in a catalog's folder.
package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/config"
	"portolan/internal/format/sides"
)

// Chooser chooses the files that a command publishes.
//
// From a folder it silently leaves out generated, hidden, lock and backup files, and
// what .portolanignore matches. It also leaves out what may be private, and says so:
// credentials, scripts, and links that lead out of the folder or to a file that is left
// out. A file that is named by itself is always taken.
type Chooser struct {
	Root string       // Root is the catalog's folder, resolved.
	Warn func(string) // Warn is told of the private files that were left out. It may be nil.
}

// Files returns the path of each file that publishing a folder takes, by its name.
// A name is the path from dir, with forward slashes.
func (c Chooser) Files(dir string) (map[string]string, error) {
	return c.filesWhere(dir, func(string) bool { return true })
}

// FilesIfAny is Files, but a folder that does not exist has none.
func (c Chooser) FilesIfAny(dir string) (map[string]string, error) {
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]string{}, nil
	}
	return c.Files(dir)
}

// filesWhere is Files for only those names that wanted accepts.
func (c Chooser) filesWhere(dir string, wanted func(name string) bool) (map[string]string, error) {
	s, err := scan(c.Root, dir, wanted)
	if err != nil {
		return nil, err
	}
	if c.Warn == nil {
		return s.files, nil
	}
	for _, reason := range reasons {
		paths := s.withheld[reason]
		if len(paths) > 0 {
			c.Warn(fmt.Sprintf("left out %s: %s; name such a file to publish it, or list it in %s",
				reason, words.Few(paths), layout.Ignore))
		}
	}
	return s.files, nil
}

// scanner holds the state of one walk through a folder.
type scanner struct {
	top    string // top is the folder, resolved.
	wanted func(name string) bool
	hooks  func() (string, error)

	files    map[string]string
	withheld map[Reason][]string
	taken    map[string]bool // taken has the resolved path of each file and folder that is taken.
	links    []item          // links wait until it is known what is taken.
}

// item is a file or a folder that the walk has come to.
type item struct {
	name     string // name is the path from the top folder, with forward slashes.
	path     string // path starts with the top folder as the caller spelt it.
	resolved string // resolved is where it is once links are followed.
	info     fs.FileInfo
	linked   bool // linked is true of a link, and of all that is reached through one.

	rules   []rule   // rules come from the ignore files above it.
	parents []string // parents are the resolved folders that the walk came through.
}

func scan(root, dir string, wanted func(name string) bool) (*scanner, error) {
	top, err := config.Resolve(dir)
	if err != nil {
		return nil, err
	}
	rules, err := rulesAbove(root, top)
	if err != nil {
		return nil, err
	}
	s := &scanner{
		top:      top,
		wanted:   wanted,
		hooks:    sync.OnceValues(func() (string, error) { return hookLines(root) }),
		files:    map[string]string{},
		withheld: map[Reason][]string{},
		taken:    map[string]bool{},
	}
	if err := s.walk(item{path: dir, resolved: top, rules: rules}); err != nil {
		return nil, err
	}
	// Following a link to a folder may add more links to the list.
	for i := 0; i < len(s.links); i++ {
		if err := s.follow(s.links[i]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// walk visits what a folder holds.
func (s *scanner) walk(dir item) error {
	if slices.Contains(dir.parents, dir.resolved) {
		return fmt.Errorf("%s is a link to a folder that contains it; remove it, or add it to %s", dir.path, layout.Ignore)
	}
	s.taken[dir.resolved] = true
	own, err := readRules(dir.path, filepath.Join(s.top, dir.name))
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		return err
	}
	rules := slices.Concat(dir.rules, own)
	parents := append(slices.Clip(dir.parents), dir.resolved)
	// A folder further down that has a STAC document has generated files of its own.
	hasGenerated := dir.name == "" && !sides.IsFolder(s.top) || slices.ContainsFunc(entries, isDocument)
	for _, entry := range entries {
		if isClutter(entry) || (hasGenerated && layout.Reserved(entry.Name())) {
			continue
		}
		child := item{
			name:     strings.TrimPrefix(dir.name+"/"+entry.Name(), "/"),
			path:     filepath.Join(dir.path, entry.Name()),
			resolved: filepath.Join(dir.resolved, entry.Name()),
			linked:   dir.linked || isLink(filepath.Join(dir.path, entry.Name()), entry.Type()),
			rules:    rules,
			parents:  parents,
		}
		if err := s.visit(child); err != nil {
			return err
		}
	}
	return nil
}

func isDocument(entry fs.DirEntry) bool {
	return entry.Name() == layout.Collection || entry.Name() == layout.Catalog
}

// visit decides what becomes of one file or folder.
func (s *scanner) visit(it item) error {
	info, statErr := os.Stat(it.path)
	isDir := statErr == nil && info.IsDir()
	it.info = info
	switch {
	case ignored(it.rules, filepath.Join(s.top, it.name), isDir):
		return nil
	case isDir && IsForeign(it.path):
		return nil
	case !isDir && !s.wanted(it.name):
		return nil
	case statErr != nil:
		// A broken link is listed, so that it is reported when it is read.
		s.files[it.name] = it.path
		return nil
	case !isDir && info.Size() == 0 && sides.InGeodatabase(it.resolved): // It says nothing, and no asset is empty.
		return nil
	case it.linked:
		s.links = append(s.links, it)
		return nil
	}
	return s.take(it)
}

// follow takes what a link leads to only if that is taken under its own name too.
func (s *scanner) follow(link item) error {
	target, err := filepath.EvalSymlinks(link.resolved)
	if err != nil {
		return err
	}
	if !s.taken[target] {
		s.withheld[Link] = append(s.withheld[Link], link.path)
		return nil
	}
	link.resolved = target
	return s.take(link)
}

// take lists a file or walks a folder, unless it is private.
func (s *scanner) take(it item) error {
	reason, err := whyPrivate(it.path, it.info, s.hooks)
	switch {
	case err != nil:
		return err
	case reason != "":
		s.withheld[reason] = append(s.withheld[reason], it.path)
	case it.info.IsDir():
		return s.walk(it)
	default:
		s.files[it.name] = it.path
		s.taken[it.resolved] = true
	}
	return nil
}

// isLink reports whether a file is a symbolic link or a junction. Windows calls a
// junction irregular, as it does a file that is kept in a cloud drive.
func isLink(path string, mode fs.FileMode) bool {
	if mode&fs.ModeIrregular == 0 {
		return mode&fs.ModeSymlink != 0
	}
	_, err := os.Readlink(path)
	return err == nil
}
