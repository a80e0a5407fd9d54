package workdir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
)

// This file knows what is left out of a folder without a word.

// IsForeign reports whether a folder is another catalog, or a remote.
func IsForeign(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, layout.Config))
	return err == nil || store.Folder(dir).IsRemote()
}

var (
	clutterPrefixes = []string{".", "~$"}
	clutterSuffixes = []string{
		"~", "#", ".bak", ".backup", ".orig", ".swp", ".tmp", ".lock", ".lck", ".part", ".crdownload",
	}
	logSuffixes  = []string{"-wal", "-shm", "-journal"} // SQLite's logs have these, but so may a folder of data.
	clutterNames = []string{
		"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "_success", "_metadata", "_common_metadata",
	}
)

// isClutter reports whether a file or a folder is one that programs leave beside the data.
func isClutter(entry os.DirEntry) bool {
	if layout.DescribesZarr(entry.Name()) {
		return false
	}
	name := strings.ToLower(entry.Name())
	endsIn := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return slices.Contains(clutterNames, name) ||
		slices.ContainsFunc(clutterPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) ||
		slices.ContainsFunc(clutterSuffixes, endsIn) || !entry.IsDir() && slices.ContainsFunc(logSuffixes, endsIn)
}
