package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/config/rules"
)

// These are the keys of the settings.
const (
	Backend      = "backend"
	Team         = "team"
	Ref          = "ref"
	Author       = "author"
	Remote       = "remote"
	FetchFrom    = "fetch_from"
	PublicURL    = "public_url"
	CurrentFiles = "current_files"
	Profile      = "profile"
	Region       = "region"
	Endpoint     = "endpoint"
	PrePublish   = "hooks.pre-publish"
	PostPublish  = "hooks.post-publish"

	// SinglePublisher lets a store without conditional writes be the remote.
	SinglePublisher = "single_publisher"
	// Retention says how much of the history of engines' own tables gc keeps.
	Retention = "retention"
)

// Setting describes a key that Portolan reads.
type Setting struct {
	Key     string
	Default string
	check   func(value string) error
}

// Settings lists every key but those of gates. docs/settings.md explains them.
var Settings = []Setting{
	{Key: Backend, Default: "iceberg", check: checkBackend},
	{Key: Team},
	{Key: Ref},
	{Key: Author},
	{Key: Remote, check: checkRemote},
	{Key: FetchFrom},
	{Key: PublicURL, check: checkWebAddress},
	{Key: CurrentFiles, Default: "true", check: checkSwitch},
	{Key: SinglePublisher, Default: "false", check: checkSwitch},
	{Key: Retention, check: checkPolicy},
	{Key: Profile},
	{Key: Region},
	{Key: Endpoint, check: checkWebAddress},
	{Key: icebergPrefix + "type", check: checkCatalogType},
	{Key: icebergPrefix + "uri"},
	{Key: icebergPrefix + "warehouse"},
	{Key: PrePublish},
	{Key: PostPublish},
}

// settingFor returns the zero Setting for an unknown key.
func settingFor(key string) Setting {
	for _, s := range Settings {
		if s.Key == key {
			return s
		}
	}
	return Setting{}
}

func settingKeys() (keys []string) {
	for _, s := range Settings {
		keys = append(keys, s.Key)
	}
	return keys
}

// Check refuses an unknown key, and a value that the key cannot take.
func Check(key, value string) error {
	setting := settingFor(key)
	if setting.Key == "" && (!strings.HasPrefix(key, icebergPrefix) || key == icebergPrefix) {
		keys := settingKeys()
		for _, name := range append([]string{downloadsKey}, rules.Names...) {
			keys = append(keys, pathOf("", name))
		}
		return fault.Errorf(backend.ErrNotFound, "there is no setting %q; the nearest are: %s", key, words.Nearest(key, keys))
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
		return fault.Errorf(backend.ErrNotFound, "there is no backend named %q; this program has: %s",
			name, strings.Join(backend.Names(), ", "))
	}
	return nil
}

func checkRemote(text string) error {
	remote, err := address.Parse(text, "")
	if err == nil && remote.IsWeb() {
		return errors.New(
			"a web address can only be read; give the folder or bucket behind it, and put the web address in public_url")
	}
	return err
}

// checkWebAddress refuses a query and a password, because the address is published.
func checkWebAddress(text string) error {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return errors.New("write a plain address such as https://data.example.org/catalog, with no password and no query")
	}
	return nil
}

var switches = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false,
}

func checkSwitch(text string) error {
	if _, ok := switches[strings.ToLower(text)]; !ok {
		return errors.New("write true or false")
	}
	return nil
}

// CatalogTypes are the kinds of Iceberg catalog.
var CatalogTypes = []string{"sql", "rest", "glue", "hive", "nessie"}

func checkCatalogType(text string) error {
	if !slices.Contains(CatalogTypes, text) {
		return errors.New("write one of " + strings.Join(CatalogTypes, ", "))
	}
	return nil
}

// Misspellings points out the keys in the config file that are nearly a setting's.
// Other unknown keys may be the Python tool's, and are passed over.
func (c *Config) Misspellings() (notes []string) {
	for _, e := range c.file().Entries() {
		key := e.Key.Value
		for _, known := range settingKeys() {
			known, _, _ = strings.Cut(known, ".")
			if known != key && words.Close(key, known) {
				notes = append(notes, fmt.Sprintf("%s has the key %q, which is ignored; did you mean %q?",
					c.file().Path, key, known))
				break
			}
		}
	}
	slices.Sort(notes)
	return notes
}
