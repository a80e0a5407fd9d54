package config

import (
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/fault"
	"portolan/internal/suggest"
)

// The keys of the settings.
const (
	Backend     = "backend"
	PrePublish  = "hooks.pre-publish"
	PostPublish = "hooks.post-publish"
)

// Setting describes a key that Portolan reads.
type Setting struct {
	Key     string
	Default string
	check   func(value string) error
}

// Settings lists every key. docs/settings.md explains them.
var Settings = []Setting{
	{Key: Backend, Default: "iceberg", check: checkBackend},
	{Key: PrePublish},
	{Key: PostPublish},
}

func settingFor(key string) Setting {
	if i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Key == key }); i >= 0 {
		return Settings[i]
	}
	return Setting{}
}

// Check refuses an unknown key, and a value that the key cannot take.
func Check(key, value string) error {
	setting := settingFor(key)
	if setting.Key == "" {
		keys := make([]string, len(Settings))
		for i, s := range Settings {
			keys[i] = s.Key
		}
		return fault.Errorf(backend.ErrNotFound, "there is no setting %q; the nearest are: %s", key, suggest.Nearest(key, keys))
	}
	if value == "" || setting.check == nil {
		return nil
	}
	if err := setting.check(value); err != nil {
		return fault.Errorf(backend.ErrInvalid, "the setting %s: %w", key, err)
	}
	return nil
}

func checkBackend(name string) error {
	if !slices.Contains(backend.Names(), name) {
		return fault.Errorf(backend.ErrNotFound, "there is no backend named %q; this program has: %s", name, strings.Join(backend.Names(), ", "))
	}
	return nil
}
