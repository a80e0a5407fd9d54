// Package durable writes local files so that they survive a crash whole or not at all.
package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Token returns a random string for use in a unique file name.
func Token() string { return strings.ToLower(rand.Text()[:16]) }

// Create makes a new file, and its folders if need be. It fails if the file exists.
func Create(path string) (*os.File, error) {
	// Another process may remove a folder that it finds empty, so try again.
	const attempts = 5
	for attempt := 1; ; attempt++ {
		f, err := Open(path, os.O_EXCL)
		if !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			return f, err
		}
		err = MkdirAll(filepath.Dir(path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// MkdirAll is os.MkdirAll, and syncs the parent of each folder that it makes.
func MkdirAll(dir string) error {
	if isDir(dir) {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	err := System.Apply(OpMkdir, dir, func() error { return os.Mkdir(dir, 0o777) })
	if err != nil && !isDir(dir) { // Another process may have made it first.
		return err
	}
	return SyncDir(parent)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// SyncDir makes the entries of a folder durable, where the system can.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = Sync(d)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // Some network file systems sync no folders.
	}
	return errors.Join(err, d.Close())
}

// Pending is a file that appears under its name only when it is committed.
type Pending struct {
	*os.File
	target string
	moved  bool
}

// Begin starts a file that will replace target, with the same permissions.
func Begin(target string) (*Pending, error) {
	f, err := Create(filepath.Join(filepath.Dir(target), ".portolan-"+Token()+".tmp"))
	if err != nil {
		return nil, err
	}
	old, err := os.Stat(target)
	if err == nil {
		_ = f.Chmod(old.Mode().Perm()) // Not every file system has permissions.
	}
	return &Pending{File: f, target: target}, nil
}

// IsTemporary reports whether a path is that of a Pending file.
func IsTemporary(path string) bool {
	return strings.HasPrefix(filepath.Base(path), ".portolan-") && strings.HasSuffix(path, ".tmp")
}

// Finish syncs and closes the file, and leaves it under its temporary name.
func (p *Pending) Finish() error { return errors.Join(Sync(p.File), p.Close()) }

// Commit moves the finished file into place.
func (p *Pending) Commit() error {
	err := Rename(p.Name(), p.target)
	p.moved = err == nil
	return err
}

// Discard removes the file unless it was committed.
func (p *Pending) Discard() {
	_ = p.Close()
	if !p.moved {
		_ = Remove(p.Name())
	}
}

// WriteFile replaces a file in one step, and syncs it and its folder.
func WriteFile(path string, data []byte) error {
	if err := Replace(path, data); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// Replace is WriteFile for a file that may come back in its old state after a crash.
func Replace(path string, data []byte) error {
	p, err := Begin(path)
	if err != nil {
		return err
	}
	defer p.Discard()
	if _, err := p.Write(data); err != nil {
		return err
	}
	if err := p.Finish(); err != nil {
		return err
	}
	return p.Commit()
}

// RemoveEmptyDirs removes dir and then its parents while they are empty, up to
// but not including root.
func RemoveEmptyDirs(dir, root string) {
	for strings.HasPrefix(dir, root+string(filepath.Separator)) {
		info, err := os.Lstat(dir)
		if err == nil && !info.IsDir() {
			return
		}
		if err == nil {
			if err := Remove(dir); err != nil {
				return
			}
		}
		dir = filepath.Dir(dir)
	}
}
