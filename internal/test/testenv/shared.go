package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// A test starts in the folder of its package, and may leave it later.
var started, _ = os.Getwd()

// Root returns the folder of the checkout.
func Root() string {
	dir := started
	for dir != filepath.Dir(dir) {
		_, err := os.Stat(filepath.Join(dir, "go.mod"))
		if err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Sample returns the path of a file in the project's testdata folder.
func Sample(name string) string { return filepath.Join(Root(), "testdata", name) }

// ThirdParty returns the path of a third-party sample file or folder. They are kept beside
// the checkout, and the test is skipped where they are absent.
func ThirdParty(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	_, err := os.Stat(path)
	if err != nil {
		t.Skipf("the third-party sample %s is not beside this checkout", name)
	}
	return path
}
