package publish_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/versionsfile"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// republish is a publish with no new data.
func republish(c *catalogtest.Catalog) {
	c.T.Helper()
	_, err := c.Publish(c.T.Context(), "parks", backend.PublishOptions{})
	testenv.Must(c.T, err)
}

func correct(c *catalogtest.Catalog, numbers ...string) []string {
	c.T.Helper()
	corrected, err := c.CorrectTerms(c.T.Context(), "parks", numbers)
	testenv.Must(c.T, err)
	return corrected
}

// expectLicences checks each version's, oldest first, and last that of collection.json.
func expectLicences(t *testing.T, want string, trees ...map[string]string) {
	t.Helper()
	for i, files := range trees {
		var got []string
		for _, entry := range versionsfile.Licensing([]byte(files["parks/versions.json"])) {
			terms := stacdoc.TermsOf([]byte(files["parks/versions/"+entry.Version+".json"]))
			testenv.Equal(t, "terms of "+entry.Version+" in versions.json", *entry.Terms, terms)
			got = append(got, terms.LicenseID())
		}
		got = append(got, stacdoc.TermsOf([]byte(files["parks/collection.json"])).LicenseID())
		testenv.Equal(t, fmt.Sprint("licences in folder ", i), strings.Join(got, " "), want)
	}
}

func TestAVersionKeepsItsTerms(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Describe("license: MIT\nlicense_url: https://example.org/mit\nattribution: Ann\ncitation: Ann 2020\n" +
		"providers: [{name: Ann, roles: [licensor]}]\n")
	r.Put("a.txt", []byte("1"))
	r.Describe("license: ODbL-1.0\nattribution: Bob\nproviders: [{name: Bob, roles: [producer, licensor]}]\n")
	republish(r.Catalog)
	expectLicences(t, "MIT ODbL-1.0", r.Folder(), r.Tree())
	r.Put("a.txt", []byte("2"))
	r.RollBackTo("1.0.0")
	testenv.Must(t, os.RemoveAll(filepath.Join(r.Dir, "parks")))
	_, err := r.Verify(t.Context(), "parks", backend.VerifyOptions{Repair: true})
	testenv.Must(t, err)
	expectLicences(t, "MIT ODbL-1.0 ODbL-1.0", r.Folder(), r.Tree(), r.NewClone().Folder())
	testenv.Equal(t, "terms", stacdoc.TermsOf([]byte(r.Tree()["parks/versions/1.0.0.json"])), stacdoc.Terms{
		License: "MIT", LicenseURL: "https://example.org/mit", Attribution: "Ann", Citation: "Ann 2020",
		Licensors: []string{"Ann"},
	})

	r.Describe("license: CC0-1.0\n")
	testenv.Equal(t, "corrected", correct(r.Catalog, "1.1.0"), []string{"1.1.0"})
	expectLicences(t, "MIT CC0-1.0 CC0-1.0", r.Folder(), r.Tree(), r.NewClone().Folder())
	testenv.Equal(t, "corrected", correct(r.Catalog), []string{"1.0.0"})
	expectLicences(t, "CC0-1.0 CC0-1.0 CC0-1.0", r.Folder(), r.Tree())
}

func TestAVersionWithoutALicenceGainsTheFirst(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	r.Describe("license: MIT\n")
	republish(r.Catalog)
	r.Describe("license: CC0-1.0\n")
	republish(r.Catalog)
	expectLicences(t, "MIT CC0-1.0", r.Folder(), r.Tree(), r.NewClone().Folder())

	nightly := catalogtest.New(t, catalogtest.Settings{"remote": r.Address})
	nightly.Put("a.txt", []byte("2"))
	expectLicences(t, "MIT CC0-1.0 CC0-1.0", nightly.Folder(), r.Tree())
}

func TestTermsAmongColleagues(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Describe("license: MIT\n")
	r.Put("a.txt", []byte("1"))
	colleague := r.NewClone()
	r.Describe("license: ODbL-1.0\n")
	republish(r.Catalog)
	colleague.Put("b.txt", []byte("1"))
	expectLicences(t, "MIT ODbL-1.0 ODbL-1.0", colleague.Folder(), r.Tree())

	r.Offline().Put("a.txt", []byte("2"))
	r.Describe("license: CC0-1.0\n")
	_, err := r.TrySync(backend.SyncOptions{Rebase: true})
	testenv.Must(t, err)
	expectLicences(t, "MIT ODbL-1.0 ODbL-1.0 CC0-1.0", r.Folder(), r.Tree())
}

func TestAnEarlierReleasesVersionsKeepTheTermsInTheirDocuments(t *testing.T) {
	dir := testenv.Unpack(t, "../../../testdata/format-2.tar.gz")
	for name, content := range testenv.Tree(t, dir) {
		if strings.Contains(name, "/parks/versions/") {
			content = strings.Replace(content, `"license": "other"`, `"license": "MIT"`, 1)
			testenv.WriteTree(t, dir, map[string]string{name: content})
		}
	}
	remote := catalogtest.Settings{"remote": dir + "/remote"}
	clone := catalogtest.New(t, remote)
	_, err := clone.Clone(t.Context(), remote["remote"])
	testenv.Must(t, err)
	expectLicences(t, "MIT MIT MIT other", clone.Folder())

	c := catalogtest.Open(t, dir+"/catalog", remote)
	c.Describe("license: CC0-1.0\n")
	c.Put("notes.txt", []byte("five"))
	uploaded := testenv.Tree(t, dir+"/remote")
	expectLicences(t, "MIT MIT MIT CC0-1.0 CC0-1.0", c.Folder(), uploaded)
	testenv.Equal(t, "hint", uploaded["parks/iceberg/metadata/version-hint.text"], "1")
}
