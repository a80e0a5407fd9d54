package sides

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// This file knows the logs that SQLite keeps beside a database, such as a GeoPackage that QGIS has open.

// isDatabase reports whether a file is, by its name, one of SQLite's.
func isDatabase(name string) bool {
	return slices.Contains([]string{".gpkg", ".sqlite", ".sqlite3", ".db", ".mbtiles"}, extension(name))
}

// CheckReplaceable refuses a path at which a database has a pending log. The changes in that would be lost, or
// SQLite would write them into the file that takes the database's place.
func CheckReplaceable(path string) error {
	if !isDatabase(path) {
		return nil
	}
	log, err := PendingLog(path)
	if log == "" {
		return err
	}
	return fault.Errorf(backend.ErrConflict, "%s has changes not yet written into it, in %s; "+
		"close the program that has it open, or delete that log to give them up", path, filepath.Base(log))
}

// PendingLog returns the path of a log with changes that are not yet written into a database, or "".
func PendingLog(path string) (string, error) {
	logs := []string{path + "-wal", path + "-journal"}
	target, err := filepath.EvalSymlinks(path)
	if err == nil && target != path { // A log may also be left of a database that is gone.
		logs = append(logs, target+"-wal", target+"-journal")
	}
	for _, log := range logs {
		pending, err := isPending(log)
		if err != nil {
			return "", err
		}
		if pending {
			return log, nil
		}
	}
	return "", nil
}

func isPending(log string) (bool, error) {
	info, err := os.Stat(log)
	if errors.Is(err, fs.ErrPermission) {
		return false, err
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false, nil
	}
	if strings.HasSuffix(log, "-wal") {
		return true, nil
	}
	f, err := os.Open(log)
	if err != nil {
		return false, err
	}
	defer f.Close()
	var first [1]byte // It is zero in a journal that is kept for reuse.
	_, err = f.Read(first[:])
	return first[0] != 0, err
}
