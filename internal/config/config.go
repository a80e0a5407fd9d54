// Package config finds a catalog and resolves its settings.
package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/joho/godotenv"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/base/secret"
	"portolan/internal/base/textfile"
	"portolan/internal/base/yamlfile"
)

// format is the version of the catalog's layout. A config that gives none has 1.
const (
	formatKey = "format_version"
	format    = 1
)

// Config is the settings of one catalog.
type Config struct {
	Root string // Root is the catalog's folder, with links resolved.

	overrides map[string]string
	dotenv    map[string]string
	iceberg   map[string]Value // These are the Iceberg catalog's properties.

	loaded  atomic.Pointer[yamlfile.File] // This is the file as it was loaded, or last written.
	latest  atomic.Pointer[sections]      // This is the file as it was when gates were last read.
	writing sync.Mutex
}

// Load reads the settings of the catalog in dir, which need not exist.
func Load(dir string, overrides map[string]string) (*Config, error) {
	root, err := Resolve(dir)
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid, "%s cannot be a catalog's folder: %w", dir, err)
	}
	c := &Config{Root: root, overrides: overrides}
	c.loaded.Store(yamlfile.New(filepath.Join(root, layout.Config)))
	if err := c.Reload(); err != nil {
		return nil, err
	}
	c.dotenv, err = readDotenv(filepath.Join(root, layout.Env))
	if err != nil {
		return nil, err
	}
	return c, c.readIceberg()
}

func (c *Config) file() *yamlfile.File { return c.loaded.Load() }

// Reload reads the config file again, but for the properties of the Iceberg catalog.
func (c *Config) Reload() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.reload()
}

func (c *Config) reload() error {
	file, err := c.file().Reread()
	if err != nil {
		return err
	}
	version, stated := file.Get(formatKey)
	reads := format
	if file.Node(Team) != nil {
		reads = teamFormat
	}
	if stated && version != fmt.Sprint(format) && version != fmt.Sprint(reads) {
		return fault.Errorf(backend.ErrNewerFormat, "%s has %s %s, and this release reads %d; upgrade portolan",
			file.Path, formatKey, version, reads)
	}
	c.loaded.Store(file)
	c.remember(file)
	return nil
}

func readDotenv(path string) (map[string]string, error) {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		// A Python environment is often a folder with this name.
		return nil, nil
	}
	data, err := textfile.Read(path, limits.SettingsBytes)
	if err != nil {
		return nil, err
	}
	if !ownVariable.Match(data) {
		// The file is another program's, in a dialect that may not be this one.
		return nil, nil
	}
	values, err := godotenv.UnmarshalBytes(data)
	if err != nil {
		// The parser's own message would quote the file, secrets and all.
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s cannot be read; write each line as NAME=value, and close every quote", path)
	}
	return values, nil
}

var ownVariable = regexp.MustCompile(`\b(PORTOLAN|PYICEBERG|AWS|AZURE|GOOGLE)_`)

// Value is a setting and where it comes from.
type Value struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Source is flag, environment, .env, config or default. It is empty if nothing sets the key.
	Source string `json:"source"`
}

// Lookup resolves a setting, strongest source first.
func (c *Config) Lookup(key string) Value {
	property, ok := strings.CutPrefix(key, icebergPrefix)
	if ok && c.iceberg[property].Value != "" {
		return c.iceberg[property]
	}
	inFile, _ := c.file().Get(key)
	variable := "PORTOLAN_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))
	candidates := []Value{
		{key, c.overrides[key], "flag"},
		{key, os.Getenv(variable), "environment"},
		{key, c.dotenv[variable], ".env"},
		{key, inFile, "config"},
		{key, settingFor(key).Default, "default"},
	}
	if key == Team { // The environment cannot set it.
		candidates = []Value{{key, inFile, "config"}}
	}
	for _, v := range candidates {
		v.Value = strings.TrimSpace(v.Value)
		if v.Value != "" {
			return v
		}
	}
	return Value{Key: key}
}

// Show is Lookup for display: a list is on one line, and credentials are hidden.
func (c *Config) Show(key string) Value {
	v := c.Lookup(key)
	list, err := c.list(key)
	if v.Value == "" && err == nil && len(list) > 0 {
		v.Value, v.Source = strings.Join(list, "; "), "config"
	}
	v.Value = secretHeader.ReplaceAllString(secret.Mask(v.Value), "${1}***")
	if v.Value != "" && holdsSecret(key) {
		v.Value = "***"
	}
	return v
}

// secretHeader matches an HTTP header that logs in, as a hook's command line may have it in quotes.
var secretHeader = regexp.MustCompile(`(?i)(["'][\w-]*(?:authorization|token|key|secret|cookie): *)[^"']+`)

// holdsSecret reports whether a setting's whole value is a secret, as that of iceberg.token is.
func holdsSecret(key string) bool {
	sample := key + "=x"
	return secret.Mask(sample) != sample || strings.EqualFold(key, icebergPrefix+"header.Authorization")
}

// Checked is Get for a value that must be one that Set would accept.
func (c *Config) Checked(key string) (string, error) {
	v := c.Lookup(key)
	if err := c.CheckValue(key, v.Value); err != nil {
		return "", fmt.Errorf("%w (it comes from the %s)", err, v.Source)
	}
	return v.Value, nil
}

// Switch returns a setting that is on or off.
func (c *Config) Switch(key string) (bool, error) {
	text, err := c.Checked(key)
	return switches[strings.ToLower(text)], err
}

// Get returns a setting's value, or "" if it has none.
func (c *Config) Get(key string) string { return c.Lookup(key).Value }

// Stored returns a setting as the config file has it, whatever overrides that.
func (c *Config) Stored(key string) string {
	value, _ := c.file().Get(key)
	return strings.TrimSpace(value)
}

// list returns the texts that the config file lists under a key. A single value is no list.
func (c *Config) list(key string) (texts []string, err error) {
	node := c.file().Node(key)
	if node != nil && node.Value == "" {
		err = node.Decode(&texts)
	}
	return texts, err
}

// Commands returns the command lines of a hook, of which the config file may list
// several. It refuses a misspelt hook, which would otherwise never run.
func (c *Config) Commands(key string) ([]string, error) {
	path, hooks := c.file().Path, c.file().Node("hooks")
	if hooks != nil && !isSection(hooks) {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s: hooks must hold pre-publish and post-publish, each on its own line", path)
	}
	for _, hook := range yamlfile.Entries(hooks) {
		if err := Check("hooks."+hook.Key.Value, ""); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if line := c.Get(key); line != "" {
		return []string{line}, nil
	}
	lines, err := c.list(key)
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid, "%s: %s must be a command line, or a list of them", path, key)
	}
	return lines, nil
}
