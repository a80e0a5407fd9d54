package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/base/yamlfile"
)

// icebergPrefix starts the keys that are properties of the Iceberg catalog.
const icebergPrefix = "iceberg."

// readIceberg collects those properties, weakest source first.
func (c *Config) readIceberg() error {
	c.iceberg = map[string]Value{}
	home, _ := os.UserHomeDir()
	for _, dir := range []string{os.Getenv("PYICEBERG_HOME"), home} {
		path := filepath.Join(dir, ".pyiceberg.yaml")
		_, err := os.Stat(path)
		if dir == "" || err != nil {
			continue
		}
		file, err := yamlfile.Read(path)
		if err != nil {
			return err
		}
		c.addIceberg(path, file.Flatten("catalog.portolake"))
		break
	}
	c.addIceberg("config", c.file().Flatten("iceberg"))
	c.addIceberg(".env", icebergVariables(c.dotenv))
	environment := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		environment[name] = value
	}
	c.addIceberg("environment", icebergVariables(environment))
	for key, value := range c.overrides {
		if property, ok := strings.CutPrefix(key, icebergPrefix); ok {
			c.addIceberg("flag", map[string]string{property: value})
		}
	}
	return nil
}

func (c *Config) addIceberg(source string, properties map[string]string) {
	for property, value := range properties {
		if value != "" {
			c.iceberg[property] = Value{Key: icebergPrefix + property, Value: value, Source: source}
		}
	}
}

// icebergVariables reads names as PyIceberg does: S3__ACCESS_KEY_ID is s3.access-key-id.
func icebergVariables(variables map[string]string) map[string]string {
	properties := map[string]string{}
	for _, prefix := range []string{"PYICEBERG_CATALOG__PORTOLAKE__", "PORTOLAN_ICEBERG_"} {
		for name, value := range variables {
			if rest, ok := strings.CutPrefix(strings.ToUpper(name), prefix); ok {
				properties[strings.NewReplacer("__", ".", "_", "-").Replace(strings.ToLower(rest))] = value
			}
		}
	}
	return properties
}

// Iceberg returns the properties of the Iceberg catalog. With none, it is the embedded one.
func (c *Config) Iceberg() map[string]string {
	properties := map[string]string{}
	for property, v := range c.iceberg {
		if c.TeamAddress() == "" || !slices.Contains(placeKeys, v.Key) {
			properties[property] = v.Value
		}
	}
	return properties
}

// Keys returns the key of every setting, and of every Iceberg property that is set.
func (c *Config) Keys() []string {
	keys := settingKeys()
	for _, property := range slices.Sorted(maps.Keys(c.iceberg)) {
		if !slices.Contains(keys, icebergPrefix+property) {
			keys = append(keys, icebergPrefix+property)
		}
	}
	return keys
}

// S3 returns the settings for reaching a remote in S3, as store.Opener takes them.
func (c *Config) S3() map[string]string {
	pythonProfile, _ := c.file().Get("aws_profile")
	single := switches[strings.ToLower(c.Get(SinglePublisher))]
	return map[string]string{
		"s3.profile-name":  cmp.Or(c.Get(Profile), pythonProfile),
		"s3.region":        c.Get(Region),
		"s3.endpoint":      c.Get(Endpoint),
		"single-publisher": strconv.FormatBool(single),
	}
}

// ExportCredentials puts the clouds' variables from .env in the process's
// environment, where their own libraries look, unless they are set there.
func (c *Config) ExportCredentials() error {
	for name, value := range c.dotenv {
		cloud := strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") || strings.HasPrefix(name, "GOOGLE_")
		_, set := os.LookupEnv(name)
		if cloud && !set {
			if err := os.Setenv(name, value); err != nil {
				return fmt.Errorf("set %s from .env: %w", name, err)
			}
		}
	}
	return nil
}
