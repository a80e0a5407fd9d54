package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/layout"
)

const downloadsKey = "downloads"

// Downloads returns the formats that are made of a collection's current version. Its own list takes
// the place of the catalog's.
func (c *Config) Downloads(id backend.CollectionID) ([]string, error) {
	s, err := c.scope(id)
	return s.formats, err
}

func (s *scope) setDownloads(node *yaml.Node) error {
	if node.ShortTag() == "!!null" {
		return nil
	}
	advice := fmt.Sprintf("write a list of some of %s, or none", strings.Join(layout.DownloadFormats, ", "))
	asked := strings.Split(node.Value, ",")
	if node.Kind != yaml.ScalarNode && node.Decode(&asked) != nil {
		return fmt.Errorf("%s must be a list; %s", downloadsKey, advice)
	}
	for i, name := range asked {
		asked[i] = strings.ToLower(strings.TrimSpace(name))
		isNone := len(asked) == 1 && (asked[i] == "none" || asked[i] == "false")
		if !isNone && !slices.Contains(layout.DownloadFormats, asked[i]) {
			return fmt.Errorf("there are no %s as %.40q; %s", downloadsKey, name, advice)
		}
	}
	unasked := func(format string) bool { return !slices.Contains(asked, format) }
	s.formats = slices.DeleteFunc(slices.Clone(layout.DownloadFormats), unasked)
	return s.declare(downloadsKey, s.formats)
}
