package pull

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"

	"portolan/backend"
	"portolan/internal/base/bounded"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
	"portolan/internal/site/versionsfile"
)

// LockName is the file that records what was pulled into its folder.
const LockName = "portolan.lock"

// A lockfile has the lowest format that can express it: 2 for a subset, and 3 for an incremental asset
// or for rows in another format.
const (
	subsetLockFormat = 2
	lockFormat       = 3
)

// Lock is a lockfile.
type Lock struct {
	Format      int                             `json:"lockfile_version"`
	Collections map[backend.CollectionID]Locked `json:"collections"`
}

// Locked is what was pulled of one collection.
type Locked struct {
	URL      string                `json:"url"`
	Range    string                `json:"range"` // An empty range follows the current version.
	Version  string                `json:"version"`
	Files    map[string]lockedFile `json:"files"` // The keys are hrefs.
	Subset   *Subset               `json:"subset,omitempty"`
	As       *Conversion           `json:"as,omitempty"`
	Redacted string                `json:"redacted,omitempty"` // Redacted says why the version had lost features.
}

// Subset says that the files hold only some of a version's features.
type Subset struct {
	BBox    backend.BBox `json:"bbox"`
	Sources string       `json:"sources_sha256"` // Sources is a hash of the version's whole files.
}

// Conversion says that the files hold a version's rows in a format that the consumer chose.
type Conversion struct {
	Format  string `json:"format"`
	Sources string `json:"sources_sha256"` // Sources is as in Subset.
}

// made reports whether the files were made by the pull, and are not those that were published.
func (l Locked) made() bool { return l.Subset != nil || l.As != nil }

// makeAs records that the files which l lists are to be cut to a box, written in a format, both or neither.
func (l *Locked) makeAs(box *backend.BBox, format string) {
	if box != nil {
		l.Subset = &Subset{BBox: *box, Sources: sourcesOf(*l)}
	}
	if format != "" {
		l.As = &Conversion{Format: format, Sources: sourcesOf(*l)}
	}
}

func (l Locked) isMadeAs(other Locked) bool {
	return reflect.DeepEqual(l.Subset, other.Subset) && reflect.DeepEqual(l.As, other.As)
}

// box returns nil unless the files are a subset.
func (l Locked) box() *backend.BBox {
	if l.Subset == nil {
		return nil
	}
	return &l.Subset.BBox
}

// format returns "" unless the files are a conversion.
func (l Locked) format() string {
	if l.As == nil {
		return ""
	}
	return l.As.Format
}

func (l Locked) files() (files []file) {
	for href, f := range l.Files {
		files = append(files, file{href: href, lockedFile: f})
	}
	return files
}

type lockedFile struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size_bytes"`

	// These are what was published of an incremental asset. Its bytes may differ between machines.
	Rows    string `json:"rows_sha256,omitempty"`
	Columns string `json:"columns_hash,omitempty"`
}

// published returns what the publisher vouches for.
func (f lockedFile) published() lockedFile {
	if f.Rows == "" {
		return f
	}
	return lockedFile{Rows: f.Rows, Columns: f.Columns}
}

// incremental returns the hrefs of the incremental assets.
func (l Locked) incremental() (hrefs []string) {
	for href, f := range l.Files {
		if f.Rows != "" {
			hrefs = append(hrefs, href)
		}
	}
	return hrefs
}

// ReadLock reads the lockfile in a folder. A missing one is empty.
func ReadLock(dir string) (*Lock, error) {
	path := filepath.Join(dir, LockName)
	data, err := textfile.Read(path, limits.DocumentBytes)
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte("{}")
	} else if err != nil {
		return nil, err
	}
	lock := &Lock{Format: lockFormat}
	err = json.Unmarshal(data, lock)
	// A newer format need not fit these types, so its number is looked at before the error.
	if lock.Format > lockFormat {
		return nil, fault.Errorf(backend.ErrNewerFormat,
			"%s is in format %d, and this release reads up to %d; upgrade portolan", path, lock.Format, lockFormat)
	}
	if err == nil {
		err = lock.check()
	}
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s cannot be read: %w; take it from version control, or delete it and pull again", path, err)
	}
	if lock.Collections == nil {
		lock.Collections = map[backend.CollectionID]Locked{}
	}
	return lock, nil
}

// check refuses paths that a pull would never write, since it may delete them.
func (l *Lock) check() error {
	for id, locked := range l.Collections {
		if err := id.Validate(); err != nil {
			return err
		}
		if err := checkOptions(backend.PullOptions{BBox: locked.box(), As: locked.format()}); err != nil {
			return err
		}
		for href := range locked.Files {
			path, err := localHref(id, href)
			if err != nil || path != href {
				return errors.New("it lists a file outside its collection's folder")
			}
		}
	}
	return nil
}

func (l *Lock) write(dir string) error {
	l.Format = 1
	for _, locked := range l.Collections {
		if locked.Subset != nil {
			l.Format = max(l.Format, subsetLockFormat)
		}
		if len(locked.incremental()) > 0 || locked.As != nil {
			l.Format = lockFormat
		}
	}
	data, err := versionsfile.Encode(l)
	if err != nil {
		return err
	}
	made, target := filepath.Join(dir, lockScratch, LockName), filepath.Join(dir, LockName)
	err = bounded.CheckFile(data, target, limits.DocumentBytes, "pull some collections into another folder")
	if err != nil {
		return err
	}
	if err := durable.Replace(made, data); err != nil {
		return err
	}
	old, err := os.Stat(target)
	if err == nil {
		_ = os.Chmod(made, old.Mode().Perm()) // Not every file system has permissions.
	}
	if err := durable.Rename(made, target); err != nil {
		return err
	}
	return durable.SyncDir(dir)
}

// lockScratch is the folder in which the lockfile is made, so that what a crash leaves is easily found.
const lockScratch = partialDir + "/lock"

// clearScratch ignores failures, because what stays does no harm.
func clearScratch(dir string) {
	_ = os.RemoveAll(filepath.Join(dir, lockScratch))
	durable.RemoveEmptyDirs(filepath.Join(dir, partialDir), dir)
}

// sourcesOf returns a hash of the files of the version that was pulled, whole or in part.
func sourcesOf(l Locked) string {
	if l.Subset != nil {
		return l.Subset.Sources
	}
	if l.As != nil {
		return l.As.Sources
	}
	published := map[string]lockedFile{}
	for href, f := range l.Files {
		published[href] = f.published()
	}
	data, _ := json.Marshal(published) // Strings and numbers can always be encoded.
	return digest.Bytes(data)
}

// wasRedacted reports whether a purge of features explains why a version's files are not those of the
// last pull. It changes only the rows of incremental assets.
func wasRedacted(entry versionsfile.Entry, now, before Locked) bool {
	if entry.Redacted == "" || before.made() {
		return entry.Redacted != ""
	}
	return maps.EqualFunc(now.Files, before.Files, func(a, b lockedFile) bool {
		return a == b || (a.Rows != "" && a.Columns == b.Columns)
	})
}
