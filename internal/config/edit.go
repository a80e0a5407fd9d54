package config

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/yamlfile"
)

// Ensure writes the config file unless there is one.
func (c *Config) Ensure(backendName string) error {
	path := c.file().Path
	_, err := os.Stat(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unlock, err := c.lock()
	if err != nil {
		return err
	}
	defer unlock()
	_, err = os.Stat(path)
	if !errors.Is(err, fs.ErrNotExist) { // Another process was first.
		return err
	}
	file := yamlfile.New(path)
	if err := setKind(file, format, backendName); err != nil {
		return err
	}
	return file.Save()
}

// setKind writes what a program needs to know before it opens the catalog.
func setKind(file *yamlfile.File, version int, backendName string) error {
	if err := file.Set(formatKey, version); err != nil {
		return err
	}
	return file.Set(Backend, backendName)
}

// Set writes a setting to the config file, keeping its comments. An empty value
// removes the setting.
func (c *Config) Set(key, value string) error {
	if isGateKey(key) {
		return c.setGate(key, value)
	}
	if key == Team || (key == Backend && c.TeamAddress() != "" && value != c.Stored(Backend)) {
		return fault.Errorf(backend.ErrInvalid, "%s says where a team's versions are kept, and cannot be set by itself; "+
			"run 'portolan init --team ADDRESS', or for a catalog outside the team clone the remote", key)
	}
	if err := c.CheckValue(key, value); err != nil {
		return err
	}
	if key == Remote && c.TeamAddress() != "" {
		value = c.wholePath(value)
	}
	err := c.edit(func(file *yamlfile.File) error {
		place := key
		if property, ok := strings.CutPrefix(key, icebergPrefix); ok {
			place = icebergPrefix + yamlfile.Escape(property)
			dropNested(file, key, place)
		}
		if value == "" {
			file.Delete(place)
			return nil
		}
		return file.Set(place, value)
	})
	if err != nil || !strings.HasPrefix(key, icebergPrefix) {
		return err
	}
	return c.readIceberg()
}

// dropNested removes an Iceberg property that has a level for each part of its name. Properties are written
// as one key, because levels have no room for both s3.signer and s3.signer.uri.
func dropNested(file *yamlfile.File, nested, flat string) {
	_, isSet := file.Get(nested)
	if isSet && nested != flat {
		file.Prune(nested)
	}
}

// SetKey writes a collection's key to the config file. No columns remove it.
func (c *Config) SetKey(id backend.CollectionID, key []string) error {
	if err := id.Validate(); err != nil {
		return err
	}
	if len(key) == 0 {
		return c.Declare(id, Declared{keyKey: ""})
	}
	// Strings always encode.
	data, _ := json.Marshal(key)
	changes, err := ParseDeclared(id, map[string]json.RawMessage{keyKey: data})
	if err != nil {
		return fault.Errorf(backend.ErrInvalid, "%w", err)
	}
	return c.Declare(id, changes)
}

// Declare writes gates, downloads, a key or columns to the config file. An empty value removes one.
func (c *Config) Declare(id backend.CollectionID, changes Declared) error {
	return c.edit(func(file *yamlfile.File) error {
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			if err := declareIn(file, placeOf(id, name), changes[name]); err != nil {
				return err
			}
		}
		return nil
	})
}

func declareIn(file *yamlfile.File, place, value string) error {
	if value == "" {
		file.Prune(place)
		return nil
	}
	node, err := nodeOf(value)
	if err != nil {
		return err
	}
	return file.Set(place, node)
}

func (c *Config) setGate(key, value string) error {
	id, name, err := parseGateKey(key)
	if err != nil {
		return err
	}
	declared, err := parseGate(name, value)
	if err != nil {
		return fault.Errorf(backend.ErrInvalid, "the setting %s: %w", key, err)
	}
	return c.edit(func(file *yamlfile.File) error {
		if err := checkRoom(file, placeOf(id, name)); err != nil {
			return err
		}
		return declareIn(file, placeOf(id, name), declared)
	})
}

// checkRoom refuses to write below a list or a single value, which would be lost.
func checkRoom(file *yamlfile.File, place string) error {
	for i, r := range place {
		if r != '.' {
			continue
		}
		node := file.Node(place[:i])
		if node != nil && !isSection(node) {
			return fault.Errorf(backend.ErrInvalid,
				"%s, line %d: %s must hold names, each on its own line and with no dash; correct it there",
				file.Path, node.Line, place[:i])
		}
	}
	return nil
}

// edit changes the config file as it is now on disk.
func (c *Config) edit(change func(*yamlfile.File) error) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	unlock, err := c.lock()
	if err != nil {
		return err
	}
	defer unlock()
	file, err := yamlfile.Read(c.file().Path)
	if err != nil {
		return err
	}
	if err := change(file); err != nil {
		return err
	}
	if err := file.Save(); err != nil {
		return err
	}
	return c.reload()
}

// lock keeps other processes from writing the config file, which would undo an edit. It is held only briefly.
func (c *Config) lock() (unlock func(), err error) {
	return durable.LockDir(context.Background(), filepath.Dir(c.file().Path))
}
