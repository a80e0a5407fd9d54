package backend_test

import (
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/naming"
)

func TestNames(t *testing.T) {
	check := func(validate func(string) error, good, bad []string) {
		t.Helper()
		for i, name := range append(good, bad...) {
			if err := validate(name); (err == nil) != (i < len(good)) {
				t.Errorf("%.40q: got %v", name, err)
			}
		}
	}
	check(func(name string) error { return backend.CollectionID(name).Validate() },
		[]string{"parks", "transport/roads", "Straßen 2024", "人口", "_a-b"},
		[]string{"", "..", "../x", "/x", "x/", "a.b", `a\b`, "a@1", "-a", " a", "a\n", "a\xff", strings.Repeat("a", 241), strings.Repeat("a/", 8) + "a"})
	check(naming.CheckAsset,
		[]string{"a.parquet", "State Plane #1.PARQUET", "year=2024/part-0.parquet", "docs/README.md"},
		[]string{"", "../x", "a/../b", "/x", `a\b`, ".env", "a/.portolan/config.yaml", "readme.MD", "iceberg/x", "a\x1b", strings.Repeat("a", 256)})
	check(func(names string) error { return backend.ValidateAssetSet(strings.Fields(names)) },
		[]string{"a b a.b/c"},
		[]string{"a A", "\u00e9 e\u0301", "a A/b"})
}
