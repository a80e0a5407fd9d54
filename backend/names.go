package backend

import (
	"fmt"
	"path"
	"strings"
	"unicode"

	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/base/naming"
)

// CollectionID names a collection. It may nest, as in "transport/roads".
type CollectionID string

// Validate returns ErrInvalid unless the name is safe as a folder and a table name.
func (id CollectionID) Validate() error {
	problem := collectionProblem(string(id))
	if problem != "" {
		return fault.Errorf(ErrInvalid, "%q cannot name a collection: %s", naming.Clip(string(id)), problem)
	}
	return nil
}

// Href returns the path of one of the collection's assets, relative to the catalog.
func (id CollectionID) Href(asset string) string { return string(id) + "/" + asset }

func collectionProblem(name string) string {
	const advice = "use letters, digits, '-' and '_', with '/' between the parts of a nested name"
	parts := strings.Split(name, "/")
	if len(name) > limits.CollectionBytes || len(parts) > limits.CollectionDepth {
		return fmt.Sprintf("the limit is %d bytes in %d parts; choose a shorter name",
			limits.CollectionBytes, limits.CollectionDepth)
	}
	for _, part := range parts {
		if part == "" {
			return "it has an empty part; " + advice
		}
		if part[0] == '-' || part != strings.TrimSpace(part) {
			return "a part starts with '-', or starts or ends with a space; " + advice
		}
		// Dots are refused because engines split table names at them.
		for _, r := range part {
			if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_ ", r) {
				return fmt.Sprintf("it contains %q; %s", r, advice)
			}
		}
	}
	return ""
}

// ValidateAssetSet returns ErrInvalid unless the names of a version's assets can
// all be files in one folder on any operating system.
func ValidateAssetSet(names []string) error {
	if err := checkAssetCount(len(names)); err != nil {
		return err
	}
	files := make(map[string]string, len(names))
	for _, name := range names {
		folded := layout.Fold(name)
		if other, taken := files[folded]; taken {
			return fault.Errorf(ErrInvalid,
				"assets %q and %q differ only by case or accent encoding, which macOS and Windows ignore; rename or remove one",
				other, name)
		}
		files[folded] = name
	}
	for _, name := range names {
		for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if other, taken := files[layout.Fold(dir)]; taken {
				return fault.Errorf(ErrInvalid,
					"asset %q is a file, but %q needs a folder of that name; rename or remove one", other, name)
			}
		}
	}
	return nil
}

func checkAssetCount(count int) error {
	if count > limits.Assets {
		return fault.Errorf(ErrInvalid,
			"the version would have %d assets and the limit is %d; merge files or split the collection", count, limits.Assets)
	}
	return nil
}
