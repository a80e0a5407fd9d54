// Package intake takes a publisher's files in. It works out how each is to be read and which
// are published already, and then converts, copies and stores the others.
package intake

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/ingest"
	"portolan/internal/remote/store"
)

// Files holds the files of one publish over all its attempts, so that one which loses a race
// does not read them again.
type Files struct {
	// Rehearsal says that a dry run does store the files, because its store keeps them only in memory.
	Rehearsal bool

	folder *workspace.Folder
	dryRun bool // the files are read, but not stored
	notef  workspace.Notef

	all     []*File             // every file that may have been copied
	made    map[string][]*Input // what has been made of a given file, by all that went into it
	forgets []func()            // Tidy calls these first
	scratch string              // a folder for conversions; empty until one is needed
}

// NewFiles starts the intake of a publish. The caller calls Tidy at its end.
func NewFiles(folder *workspace.Folder, dryRun bool, notef workspace.Notef) *Files {
	return &Files{folder: folder, dryRun: dryRun, notef: notef, made: map[string][]*Input{}}
}

// File is on its way to being a stored file.
type File struct {
	*ingest.Source
	Copy   *ingest.Copy       // nil until it has been read
	Stored backend.StoredFile // zero until it is sealed

	key      string      // of its stored file
	local    string      // the path of its copy; in a local warehouse, that is the stored file itself
	passing  bool        // it is being read, and is not to be copied
	inPlace  bool        // local is the stored file
	sealedAs []int       // the field IDs in its footer
	uploaded store.Store // where it was uploaded, if it was
	used     bool        // a commit names it, or may
}

// localPath returns where the bytes that will be kept can be read.
func (f *File) localPath() string { return cmp.Or(f.local, f.Path) }

// NewFile adds a file.
func (s *Files) NewFile(source *ingest.Source) *File {
	f := &File{Source: source}
	s.all = append(s.all, f)
	return f
}

// Scratch returns a folder for conversions. It is in the catalog, so that a converted file is
// moved into place, and gc finds what a crash leaves. A dry run does not write there.
func (s *Files) Scratch() (_ string, err error) {
	if s.scratch != "" {
		return s.scratch, nil
	}
	if s.dryRun {
		s.scratch, err = os.MkdirTemp("", "portolan-")
		return s.scratch, err
	}
	s.scratch = s.folder.Path(layout.Scratch + "/" + durable.Token())
	// Another writer would remove the folder if it were empty.
	return s.scratch, durable.Replace(filepath.Join(s.scratch, "in-use"), nil)
}

// Use says that a commit names the inputs' files, or may, so that Tidy spares them.
func Use(inputs []*Input) {
	for _, f := range filesOf(inputs) {
		f.used = true
	}
}

// Unuse takes back every Use, when the commit is known not to have been made.
func (s *Files) Unuse() {
	for _, f := range s.all {
		f.used = false
	}
}

// OnTidy has forget called when the files go.
func (s *Files) OnTidy(forget func()) { s.forgets = append(s.forgets, forget) }

// Tidy removes all that has been written and that no commit names.
func (s *Files) Tidy(ctx context.Context) {
	for _, forget := range s.forgets {
		forget()
	}
	s.forgets = nil
	for _, f := range s.all {
		s.discard(ctx, f)
	}
	if s.scratch != "" {
		if err := os.RemoveAll(s.scratch); err != nil {
			s.folder.Warnf("a temporary folder could not be removed: %v", err)
		}
		durable.RemoveEmptyDirs(s.folder.Path(layout.Scratch), s.folder.Config.Root)
	}
	s.all, s.scratch = nil, ""
	clear(s.made)
}

func (s *Files) discard(ctx context.Context, f *File) {
	if f.uploaded != nil && !f.used {
		store.DeleteAll(ctx, f.uploaded, []string{f.key})
	}
	if f.local == "" || (f.inPlace && f.used) {
		return
	}
	err := durable.Remove(f.local)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.folder.Warnf("an unused copy could not be removed: %v", err)
	}
	durable.RemoveEmptyDirs(filepath.Dir(f.local), s.folder.Config.Root)
}
