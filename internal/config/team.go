package config

import (
	"cmp"
	"slices"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/fault"
	"portolan/internal/base/yamlfile"
)

// teamFormat is the format of a catalog that belongs to a team. An earlier release would take it for an empty one.
const teamFormat = 2

// Shared lists the settings that all members of a team have alike. They also share all that is [Declared].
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
		if err := setKind(file, teamFormat, backendName); err != nil {
			return err
		}
		return file.Set(Team, at.String())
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
	err := Check(key, value)
	if err != nil || team == "" || value == "" {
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
	if err == nil && address.Overlap(ours, remote) {
		return fault.Errorf(backend.ErrInvalid, "the remote %s overlaps the team's address %s, so every branch could "+
			"become public; choose two folders or prefixes of which neither is inside the other", remote, ours)
	}
	return err
}
