// Package owner makes sure that a table's folder belongs to one database.
//
// A database knows only of its own tables, so to its gc the files of another look like garbage.
// Each database therefore leaves a claim in a folder before it first commits there. No table is
// started in a folder that another has claimed, and nothing is deleted from one.
//
// The warehouse inside a catalog's own folder needs no claim from that catalog. It is moved and
// copied together with the database.
package owner

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

// claimsDir has one file for each database that uses the folder. No file is ever changed, so
// the store needs no conditional writes.
const claimsDir = "owners"

// IsClaim reports whether a key in a warehouse is that of a claim.
func IsClaim(key string) bool {
	name, isJSON := strings.CutSuffix(path.Base(key), ".json")
	return path.Base(path.Dir(key)) == claimsDir && isJSON && len(name) == nameLength
}

const nameLength = 16

// Database is a catalog's database, as a claim describes it.
type Database struct {
	ID      string `json:"id"`
	Address string `json:"address"` // Messages call the database by this.

	// A SQLite database keeps its ID in a file, which a copy of the catalog has too. These say
	// where that file is.
	Host   string `json:"host,omitempty"`
	IDFile string `json:"id_file,omitempty"`
}

// claim is the content of a claim's file.
type claim struct {
	Database
	Folder string `json:"folder"`
}

func (d Database) key(files store.Store) string {
	return claimsDir + "/" + digest.Bytes([]byte(d.ID + d.IDFile + files.Location("")))[:nameLength] + ".json"
}

// wasCopiedTo reports whether the claim is on another folder, of which this one is a copy.
func (c claim) wasCopiedTo(files store.Store) bool {
	there, here := location.Stat(c.Folder), location.Stat(files.Location(""))
	return there != nil && here != nil && !os.SameFile(here, there)
}

// is reports whether another database is this one, perhaps before its folder was moved.
func (d Database) is(other Database) bool {
	if other.ID != d.ID {
		return false
	}
	if other.IDFile == d.IDFile {
		return true
	}
	if other.Host != d.Host {
		// From here, a move cannot be told from a copy.
		return false
	}
	there, err := os.Stat(other.IDFile)
	if err != nil {
		return os.IsNotExist(err)
	}
	here, err := os.Stat(d.IDFile)
	return err == nil && os.SameFile(here, there)
}

// claims returns the claims on a folder, by key.
func claims(ctx context.Context, files store.Store) (map[string]Database, error) {
	sizes, err := files.List(ctx, claimsDir)
	if err != nil {
		return nil, err
	}
	found := map[string]Database{}
	for key := range sizes {
		data, err := store.ReadOptional(ctx, files, key)
		if err != nil {
			return nil, err
		}
		if data == nil || !strings.HasSuffix(key, ".json") {
			continue
		}
		var c claim
		if err := json.Unmarshal(data, &c); err != nil {
			return nil, fault.Errorf(backend.ErrDamaged,
				"%s should say which database uses that folder, and cannot be read (%w); restore it, or delete it",
				files.Location(key), err)
		}
		if !c.wasCopiedTo(files) {
			found[key] = c.Database
		}
	}
	return found, nil
}

func (d Database) refuseOthers(files store.Store, found map[string]Database) error {
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if !d.is(found[key]) {
			return Shared(files, "the database "+found[key].Address, files.Location(key))
		}
	}
	return nil
}

// Shared returns the error for a folder that another database uses. evidence is the file that shows it.
func Shared(files store.Store, other, evidence string) error {
	return fault.Errorf(backend.ErrConflict, "%s is used by %s, and two databases cannot share a table's folder; "+
		"give each catalog its own iceberg.warehouse, or if the other one is no longer in use delete %s",
		files.Location(""), other, evidence)
}

// CheckSole refuses a folder that another database has claimed.
func (d Database) CheckSole(ctx context.Context, files store.Store) error {
	found, err := claims(ctx, files)
	if err != nil {
		return err
	}
	return d.refuseOthers(files, found)
}

// CheckFree refuses a folder for a new table if another database has claimed it, or if it has
// no claim but a table with snapshots, as an earlier release leaves it.
func (d Database) CheckFree(ctx context.Context, files store.Store) error {
	// The metadata is listed first, because a colleague's claim is written before theirs.
	sizes, err := files.List(ctx, "metadata")
	if err != nil {
		return err
	}
	found, err := claims(ctx, files)
	if err != nil {
		return err
	}
	if len(found) > 0 {
		return d.refuseOthers(files, found)
	}
	var hasMetadata, hasSnapshot bool
	for key := range sizes {
		hasMetadata = hasMetadata || strings.HasSuffix(key, ".metadata.json")
		hasSnapshot = hasSnapshot || strings.Contains(key, "/snap-")
	}
	if hasMetadata && hasSnapshot {
		return Shared(files, "a table that this catalog's database does not have", "that folder")
	}
	return nil
}

// Join claims the folder of a table that the database has already, whoever else has claimed it.
// Catalogs that shared a folder before there were claims can thus go on, but cannot delete from it.
func (d Database) Join(ctx context.Context, files store.Store) error {
	known, err := store.ReadOptional(ctx, files, d.key(files))
	if err != nil || known != nil {
		return err
	}
	data, err := json.Marshal(claim{d, files.Location("")})
	if err != nil {
		return err
	}
	err = store.Write(ctx, files, d.key(files), data, store.PutOptions{ContentType: mediatype.JSON})
	if err != nil {
		return fmt.Errorf("claim %s for this catalog's database: %w", files.Location(""), err)
	}
	return nil
}

// Take claims the folder of a new table, unless another database has claimed it.
func (d Database) Take(ctx context.Context, files store.Store) error {
	if err := d.CheckSole(ctx, files); err != nil {
		return err
	}
	if err := d.Join(ctx, files); err != nil {
		return err
	}
	// Of two databases that claim a folder at the same moment, at least one sees the other here.
	err := d.CheckSole(ctx, files)
	if err != nil {
		store.DeleteAll(ctx, files, []string{d.key(files)})
	}
	return err
}
