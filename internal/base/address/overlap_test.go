package address_test

import (
	"os"
	"path/filepath"
	"testing"

	"portolan/internal/base/address"
	"portolan/internal/test/testenv"
)

func TestOverlapIsFoundInAnySpelling(t *testing.T) {
	dir := t.TempDir()
	testenv.Must(t, os.Mkdir(filepath.Join(dir, "drive"), 0o777))
	testenv.Must(t, os.Symlink("drive", filepath.Join(dir, "link")))
	testenv.Must(t, os.Symlink("drive/later", filepath.Join(dir, "dangling")))
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"drive", "link/www", true},
		{"drive/later", "dangling/www", true},
		{"drive/team", "file://" + dir + "/drive/x/../TEAM/", true},
		{"drive/team", "drive/team-site", false},
		{"drive/team", "link/www", false},
		{"new/a", "new/b", false},
		{"drive", "s3://drive", false},
		{"s3://city", "s3a://city/team/?endpoint=http://127.0.0.1:1", true},
		{"s3://city/a//b/catalog.json", "gs://CITY/a/%62/team", true},
		{"s3://city/team", "s3://city/team2", false},
		{"s3://city/team", "s3://city2/team", false},
		{"azblob://city/team", "s3://city/team", false},
	} {
		a, err := address.Parse(c.a, dir)
		testenv.Must(t, err)
		b, err := address.Parse(c.b, dir)
		testenv.Must(t, err)
		testenv.Equal(t, c.a+" and "+c.b, [2]bool{address.Overlap(a, b), address.Overlap(b, a)}, [2]bool{c.want, c.want})
	}
}
