package config

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/yamlfile"
)

// teamFormat is the format of a catalog that belongs to a team. An earlier release would take it for an empty one.
const teamFormat = 2

// Shared lists the settings that all members of a team have alike. So they do all that is [Declared].
var Shared = []string{Remote, PublicURL, CurrentFiles, SinglePublisher, Region, Endpoint, FetchFrom, Retention}

// IsShared reports whether all members of a team have a setting alike.
func IsShared(key string) bool { return isGateKey(key) || slices.Contains(Shared, key) }

// TeamAddress returns where the catalog's team is, or "" if it has none. The environment cannot set that,
// because it would hide the catalog's own history.
func (c *Config) TeamAddress() string { return cmp.Or(c.overrides[Team], c.Stored(Team)) }

// InTeam returns the settings as they would be in a team. It writes nothing.
func (c *Config) InTeam(at address.Address) (*Config, error) {
	return Load(c.Root, map[string]string{Team: at.String(), Remote: c.overrides[Remote]})
}

// Join writes that the catalog's versions are now a team's, kept by a backend.
func (c *Config) Join(at address.Address, backendName string) error {
	return c.edit(func(file *yamlfile.File) error {
		for _, key := range placeKeys {
			file.Prune(key)
		}
		if remote, set := file.Get(Remote); set {
			if err := file.Set(Remote, c.wholePath(remote)); err != nil {
				return err
			}
		}
		return errors.Join(file.Set(formatKey, teamFormat), file.Set(Backend, backendName), file.Set(Team, at.String()))
	})
}

// wholePath spells out a relative folder. In a member's folder that has moved, it would pass for a new remote.
func (c *Config) wholePath(text string) string {
	at, err := address.Parse(text, c.Root)
	if err != nil || text == "" || at.Folder() == "" {
		return text
	}
	return at.Folder()
}

// placeKeys say where a catalog without a team keeps its versions.
var placeKeys = []string{icebergPrefix + "type", icebergPrefix + "uri", icebergPrefix + "warehouse"}

// CheckValue is Check, and also refuses a setting that the catalog's team rules out.
func (c *Config) CheckValue(key, value string) error {
	team := c.TeamAddress()
	if err := Check(key, value); err != nil || team == "" || value == "" {
		return err
	}
	if slices.Contains(placeKeys, key) {
		return fault.Errorf(backend.ErrInvalid, "%s cannot be set, because the team at %s keeps the versions", key, team)
	}
	if key != Remote {
		return nil
	}
	ours, err := address.Parse(team, c.Root)
	if err != nil {
		return err
	}
	remote, err := address.Parse(value, c.Root)
	if err == nil && Overlap(ours, remote) {
		return fault.Errorf(backend.ErrInvalid, "the remote %s overlaps the team's address %s, so every branch could "+
			"become public; choose two folders or prefixes of which neither is inside the other", remote, ours)
	}
	return err
}

// Overlap reports whether one of two stores is, or may be, inside the other.
func Overlap(a, b address.Address) bool {
	if a.URL() == nil || b.URL() == nil {
		return a.URL() == b.URL() && (folderHolds(a.Folder(), b.Folder()) || folderHolds(b.Folder(), a.Folder()))
	}
	first, second := bucketPath(a.URL()), bucketPath(b.URL())
	return strings.HasPrefix(first, second) || strings.HasPrefix(second, first)
}

// bucketPath spells an address without its server, of which one may have many names. S3's protocol also reaches GCS.
func bucketPath(u *url.URL) string {
	cloud := strings.Replace(u.Scheme, "gs", "s3", 1)
	return layout.Fold(path.Join(cloud, u.Host, path.Clean("/"+u.Query().Get("prefix")+u.Path))) + "/"
}

// folderHolds compares the folders that exist by identity, since a drive can be mounted twice. It ignores
// case in the rest, as a network drive does.
func folderHolds(outer, inner string) bool {
	outer, outerRest := existingPart(outer)
	outerInfo, err := os.Stat(outer)
	if err != nil {
		return false
	}
	inner, rest := existingPart(inner)
	for {
		info, err := os.Stat(inner)
		if err == nil && os.SameFile(info, outerInfo) && strings.HasPrefix(layout.Fold(rest), layout.Fold(outerRest)) {
			return true
		}
		if filepath.Dir(inner) == inner {
			return false
		}
		inner, rest = filepath.Dir(inner), filepath.Base(inner)+"/"+rest
	}
}

// FollowLinks returns where an address really is. A folder need not exist yet.
func FollowLinks(at address.Address) (address.Address, error) {
	if at.URL() != nil {
		return at, nil
	}
	return address.Parse(filepath.Join(existingPart(at.Folder())), "")
}

// existingPart splits a path into a folder that exists and the rest, which is empty or ends in a slash.
// It follows links, also to what does not exist yet.
func existingPart(dir string) (existing, rest string) {
	const mostSteps = 4096 // Links can form a loop.
	for range mostSteps {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil || filepath.Dir(dir) == dir {
			return cmp.Or(resolved, dir), rest
		}
		target, err := os.Readlink(dir)
		switch {
		case err != nil:
			dir, rest = filepath.Dir(dir), filepath.Base(dir)+"/"+rest
		case filepath.IsAbs(target):
			dir = target
		default:
			dir = filepath.Join(filepath.Dir(dir), target)
		}
	}
	return dir, rest
}
