package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"portolan/internal/base/layout"
)

// Find returns the nearest folder, from dir upward, that holds a catalog.
func Find(dir string) (string, bool) {
	for !Exists(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
	// A collection's folder may have a .portolan of its own, for its metadata.
	if !isInitialised(dir) && filepath.Dir(dir) != dir {
		if outer, found := Find(filepath.Dir(dir)); found {
			return outer, true
		}
	}
	return dir, true
}

// Exists reports whether dir holds a catalog.
func Exists(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, layout.Home))
	return err == nil && info.IsDir()
}

// IsCollection reports whether dir is the folder of a collection in a catalog above it.
func IsCollection(dir string) bool {
	if !has(dir, layout.Collection) || isInitialised(dir) {
		return false
	}
	abs, _ := filepath.Abs(dir)
	_, inCatalog := Find(filepath.Dir(abs))
	return inCatalog
}

func isInitialised(dir string) bool {
	return has(dir, layout.Config) || has(dir, layout.Database) || has(dir, layout.Graph)
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// HasGraph reports whether the catalog's folder holds a commit graph, or the address of a team's.
func (c *Config) HasGraph() bool { return has(c.Root, layout.Graph) || c.TeamAddress() != "" }

// Resolve returns the one absolute spelling of a folder that may not exist yet.
// Tables record it, so two spellings would look like a move.
func Resolve(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(abs)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(abs) != abs {
		resolved, err = Resolve(filepath.Dir(abs))
		return filepath.Join(resolved, filepath.Base(abs)), err
	}
	return resolved, err
}
