package app

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/format/convert"
	"portolan/internal/workdir"
)

// This file keeps the files that diff writes from replacing any that matter.

// checkOutputs refuses to write over the file that is compared, over a catalog's own, or to one file twice.
// Nor may a page replace a file of data, as it would if --html were left without its value.
func (s *session) checkOutputs(compared string) error {
	_, named, _ := strings.Cut(compared, "=")
	taken := []string{compared, named}
	page := s.flags.String("html")
	for _, path := range []string{s.flags.String("output"), page} {
		if path == "" {
			continue
		}
		if s.isCatalogsOwn(path) || slices.ContainsFunc(taken, func(other string) bool { return samePath(path, other) }) {
			return s.usagef("%s is already in use; choose another file to write", path)
		}
		taken = append(taken, path)
	}
	if exists(page) && convert.Named(page) != nil {
		return s.usagef("--html would write a page over %s; name a file such as review.html", page)
	}
	return nil
}

// isCatalogsOwn reports whether a file in the catalog's folder is generated, stored, or an asset's working file.
func (s *session) isCatalogsOwn(path string) bool {
	place, outside := workdir.Locate(s.config.Root, path)
	if outside != nil || !exists(path) {
		return false
	}
	if layout.Generated(filepath.Base(place)) || strings.HasPrefix(place, layout.Home+"/") {
		return true
	}
	known, _ := s.collections() // The comparison reports a catalog that cannot be read.
	id, name, found := workdir.Owner(place, known)
	if !found {
		return false
	}
	current, _ := s.backend.CurrentVersion(s.ctx, id)
	return slices.ContainsFunc(current.Assets, func(a backend.Asset) bool { return a.Name == name || a.Source == name })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// samePath reports whether two paths lead to one place. An empty one leads nowhere.
func samePath(a, b string) bool {
	resolvedA, _ := config.Resolve(a)
	resolvedB, _ := config.Resolve(b)
	return a != "" && b != "" && resolvedA == resolvedB
}
