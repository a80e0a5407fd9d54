package team

import (
	"os"
	"path/filepath"
	"strings"

	"portolan/internal/base/address"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
)

// This file shares the settings that are addresses. A folder is shared by its whole path, and also by the way
// to it from the team's folder, for those who mount that drive elsewhere.

// separator stands between the whole path and that way.
const separator = "\x00"

func isAddress(key string) bool { return key == config.Remote || key == config.FetchFrom }

// places are a member's catalog folder, and the team's folder unless that is a bucket.
type places struct{ root, team string }

func placesOf(f *workspace.Folder) places {
	at, _ := address.Parse(f.Config.TeamAddress(), f.Config.Root) // The team has been opened.
	p := places{root: f.Config.Root}
	if at.Folder() != "" {
		p.team, _ = config.Resolve(at.Folder())
	}
	return p
}

// plain returns an address with no credentials, and no profile, which is each member's own.
func (p places) plain(text string) string {
	at, err := address.Parse(text, p.root)
	if text == "" || err != nil {
		return ""
	}
	if at.URL() == nil {
		return at.Folder()
	}
	u, query := *at.URL(), at.URL().Query()
	query.Del("profile")
	u.RawQuery = query.Encode()
	return address.OfURL(&u).String()
}

// meanings returns what a shared value may stand for on this machine, the likeliest first.
func (p places) meanings(value string) []string {
	whole, way, beside := strings.Cut(value, separator)
	if !beside || p.team == "" {
		return []string{whole}
	}
	return []string{filepath.Join(p.team, filepath.FromSlash(way)), whole}
}

// shared returns the value for a member's setting. That is one of those known, if it means the same.
func (p places) shared(text string, known ...string) string {
	plain := p.plain(text)
	for _, value := range known {
		for _, meaning := range p.meanings(value) {
			if p.plain(meaning) == plain {
				return value
			}
		}
	}
	way, err := filepath.Rel(p.team, plain)
	if p.team == "" || !filepath.IsAbs(plain) || err != nil {
		return plain
	}
	return plain + separator + filepath.ToSlash(way)
}

// own returns a member's setting for a shared value.
func (p places) own(value string) string {
	meanings := p.meanings(value)
	for _, folder := range meanings {
		_, err := os.Stat(folder)
		if err == nil {
			return folder
		}
	}
	return meanings[0]
}
