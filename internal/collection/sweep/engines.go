package sweep

import (
	"path"
	"strings"
	"time"

	"portolan/internal/remote/store"
)

// This file has the files that are spared for longer or shorter than the others.

// isFixture reports whether a file belongs to its folder, although no metadata names it.
func isFixture(key string) bool {
	return path.Base(key) == "version-hint.text" || path.Base(key) == store.FolderLock
}

// Grace returns the age below which unused files are spared.
func (s *Sweep) Grace() time.Duration { return s.grace }

// AddEngines adds a file of an engine's own table. After Listed, it must be one that is settled.
func (s *Sweep) AddEngines(files store.Store, key string) {
	s.listed[files.Location(key)] = file{store: files, key: key, engines: true}
}

// Discard says that a file has been replaced, and that nothing can read it again. Unless it is
// kept, it is deleted however young it is.
func (s *Sweep) Discard(at string) {
	s.Settle(at)
	s.discarded[Name(at)] = true
}

// Release undoes Keep.
func (s *Sweep) Release(at string) { delete(s.needed, Name(at)) }

// Avoid spares all that is in a folder that another catalog may use.
func (s *Sweep) Avoid(folder string) { s.avoided[Name(folder)] = true }

// IsBelow reports whether a location is one of some folders, which are given by name, or is in one.
func IsBelow(folders map[string]bool, at string) bool {
	for name := Name(at); strings.Contains(name, "/"); name = name[:strings.LastIndex(name, "/")] {
		if folders[name] {
			return true
		}
	}
	return false
}

// Deleted reports whether Finish has deleted a file, or has found it gone.
func (s *Sweep) Deleted(at string) bool { return s.deleted[Name(at)] }
