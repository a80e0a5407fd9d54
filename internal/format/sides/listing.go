package sides

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"
)

// Listing holds the names of files by their spelling in lower case.
type Listing map[string][]string

// Add adds a name.
func (l Listing) Add(name string) {
	key := strings.ToLower(name)
	l[key] = append(l[key], name)
}

// lastFolder saves listing a folder again for each of its datasets.
var lastFolder struct {
	sync.Mutex
	info    fs.FileInfo
	seen    time.Time // when info was first seen
	settled bool      // any change since the listing must have changed the folder's time
	files   Listing
}

// List returns the files in a folder, as filepath.Split gives it. The caller must not change the listing.
func List(dir string) (Listing, error) {
	dir += "."
	c := &lastFolder
	c.Lock()
	defer c.Unlock()
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !os.SameFile(c.info, info) || !c.info.ModTime().Equal(info.ModTime()) {
		c.info, c.seen = info, time.Now()
		c.settled = false
	}
	if c.settled {
		return c.files, nil
	}
	tick := 100 * time.Millisecond // The file system's clock is no coarser than this.
	if info.ModTime().Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	settled := time.Since(info.ModTime()) > tick || time.Since(c.seen) > tick
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	c.files, c.settled = Listing{}, settled
	for _, entry := range entries {
		if !entry.IsDir() {
			c.files.Add(entry.Name())
		}
	}
	return c.files, nil
}
