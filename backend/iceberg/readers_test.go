package iceberg_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	parquetlib "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/versionsfile"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func (c *catalog) describe(text string) {
	testenv.WriteTree(c.t, c.dir, map[string]string{".portolan/metadata.yaml": text})
}

// republish is a publish with no new data.
func (c *catalog) republish() {
	c.t.Helper()
	_, err := c.Publish(c.t.Context(), "parks", backend.PublishOptions{})
	must(c.t, err)
}

func (c *catalog) correct(numbers ...string) []string {
	c.t.Helper()
	corrected, err := c.VersioningBackend.(backend.TermsCorrector).CorrectTerms(c.t.Context(), "parks", numbers)
	must(c.t, err)
	return corrected
}

// expectLicences checks each version's, oldest first, and last that of collection.json.
func expectLicences(t *testing.T, want string, trees ...map[string]string) {
	t.Helper()
	for i, files := range trees {
		var got []string
		for _, entry := range versionsfile.Licensing([]byte(files["parks/versions.json"])) {
			terms := stacdoc.TermsOf([]byte(files["parks/versions/"+entry.Version+".json"]))
			equal(t, "terms of "+entry.Version+" in versions.json", *entry.Terms, terms)
			got = append(got, terms.LicenseID())
		}
		got = append(got, stacdoc.TermsOf([]byte(files["parks/collection.json"])).LicenseID())
		equal(t, fmt.Sprint("licences in folder ", i), strings.Join(got, " "), want)
	}
}

func (c *catalog) folder() map[string]string { return testenv.Tree(c.t, c.dir) }

func TestAVersionKeepsItsTerms(t *testing.T) {
	r := newRemote(t, services.Stores[0])
	r.describe("license: MIT\nlicense_url: https://example.org/mit\nattribution: Ann\ncitation: Ann 2020\n" +
		"providers: [{name: Ann, roles: [licensor]}]\n")
	r.publish("a.txt", []byte("1"))
	r.describe("license: ODbL-1.0\nattribution: Bob\nproviders: [{name: Bob, roles: [producer, licensor]}]\n")
	r.republish()
	expectLicences(t, "MIT ODbL-1.0", r.folder(), r.tree())
	r.publish("a.txt", []byte("2"))
	r.rollback("1.0.0")
	must(t, os.RemoveAll(filepath.Join(r.dir, "parks")))
	_, err := r.VersioningBackend.(backend.Verifier).Verify(t.Context(), "parks", backend.VerifyOptions{Repair: true})
	must(t, err)
	expectLicences(t, "MIT ODbL-1.0 ODbL-1.0", r.folder(), r.tree(), r.clone().folder())
	equal(t, "terms", stacdoc.TermsOf([]byte(r.tree()["parks/versions/1.0.0.json"])), stacdoc.Terms{
		License: "MIT", LicenseURL: "https://example.org/mit", Attribution: "Ann", Citation: "Ann 2020",
		Licensors: []string{"Ann"},
	})

	r.describe("license: CC0-1.0\n")
	equal(t, "corrected", r.correct("1.1.0"), []string{"1.1.0"})
	expectLicences(t, "MIT CC0-1.0 CC0-1.0", r.folder(), r.tree(), r.clone().folder())
	equal(t, "corrected", r.correct(), []string{"1.0.0"})
	expectLicences(t, "CC0-1.0 CC0-1.0 CC0-1.0", r.folder(), r.tree())
}

func TestAVersionWithoutALicenceGainsTheFirst(t *testing.T) {
	r := newRemote(t, services.Stores[0])
	r.publish("a.txt", []byte("1"))
	r.describe("license: MIT\n")
	r.republish()
	r.describe("license: CC0-1.0\n")
	r.republish()
	expectLicences(t, "MIT CC0-1.0", r.folder(), r.tree(), r.clone().folder())

	nightly := newCatalog(t, settings{"remote": r.address})
	nightly.publish("a.txt", []byte("2"))
	expectLicences(t, "MIT CC0-1.0 CC0-1.0", nightly.folder(), r.tree())
}

func TestTermsAmongColleagues(t *testing.T) {
	r := newRemote(t, services.Stores[0])
	r.describe("license: MIT\n")
	r.publish("a.txt", []byte("1"))
	colleague := r.clone()
	r.describe("license: ODbL-1.0\n")
	r.republish()
	colleague.publish("b.txt", []byte("1"))
	expectLicences(t, "MIT ODbL-1.0 ODbL-1.0", colleague.folder(), r.tree())

	r.offline().publish("a.txt", []byte("2"))
	r.describe("license: CC0-1.0\n")
	_, err := r.sync(backend.SyncOptions{Rebase: true})
	must(t, err)
	expectLicences(t, "MIT ODbL-1.0 ODbL-1.0 CC0-1.0", r.folder(), r.tree())
}

func TestAnEarlierReleasesVersionsKeepTheTermsInTheirDocuments(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/format-2.tar.gz")
	for name, content := range testenv.Tree(t, dir) {
		if strings.Contains(name, "/parks/versions/") {
			content = strings.Replace(content, `"license": "other"`, `"license": "MIT"`, 1)
			testenv.WriteTree(t, dir, map[string]string{name: content})
		}
	}
	remote := settings{"remote": dir + "/remote"}
	clone := newCatalog(t, remote)
	_, err := clone.VersioningBackend.(backend.Cloner).Clone(t.Context(), remote["remote"])
	must(t, err)
	expectLicences(t, "MIT MIT MIT other", clone.folder())

	c := openCatalog(t, dir+"/catalog", remote)
	c.describe("license: CC0-1.0\n")
	c.publish("notes.txt", []byte("five"))
	uploaded := testenv.Tree(t, dir+"/remote")
	expectLicences(t, "MIT MIT MIT CC0-1.0 CC0-1.0", c.folder(), uploaded)
	equal(t, "hint", uploaded["parks/iceberg/metadata/version-hint.text"], "1")
}

func TestEachVersionHasMetadataOfItsOwn(t *testing.T) {
	r := newRemote(t, services.Stores[0])
	first := r.publish("a.parquet", parquet(t, 3))
	narrow, err := fixture.Table{Rows: 2, Columns: []arrow.Field{fixture.ID, fixture.Geometry}}.Bytes()
	must(t, err)
	r.publish("a.parquet", narrow)

	const key = "parks/versions/metadata/1.0.0.metadata.json"
	for _, files := range []map[string]string{r.folder(), r.tree(), r.clone().folder()} {
		metadata, err := table.ParseMetadataString(files[key])
		must(t, err)
		equal(t, "snapshot", metadata.CurrentSnapshot().SnapshotID, first.SnapshotID)
		equal(t, "columns", metadata.CurrentSchema().NumFields(), 3)
		equal(t, "linked", strings.Contains(files["parks/versions/1.0.0.json"], `"./metadata/1.0.0.`), true)
	}
	r.prune(backend.PruneOptions{Keep: 1})
	equal(t, "after a prune", r.folder()[key]+r.tree()[key], "")
}

func TestTheHintIsANumberThatOnlyGrows(t *testing.T) {
	r := newRemote(t, services.Stores[0])
	expect := func(hint int) {
		t.Helper()
		files := r.tree()
		index, err := versionsfile.Parse([]byte(files["parks/versions.json"]), "it")
		must(t, err)
		hinted := func(n int) string { return files[fmt.Sprintf("parks/iceberg/metadata/v%d.metadata.json", n)] }
		equal(t, "hint", files["parks/iceberg/metadata/version-hint.text"], fmt.Sprint(hint))
		equal(t, "its file is the current metadata", hinted(hint) == files[index.MetadataHref], true)
		equal(t, "the next file, and an old one", hinted(hint+1)+hinted(hint-4), "")
	}
	for n := 1; n <= 5; n++ {
		r.publish("a.txt", fmt.Append(nil, n))
		expect(n)
	}
	r.mend()
	expect(5)
	r.rollback("1.0.0")
	expect(6)

	r.offline().publish("b.txt", []byte("ours"))
	r.clone().publish("c.txt", []byte("theirs"))
	expect(7)
	_, err := r.sync(backend.SyncOptions{Force: true})
	must(t, err)
	expect(8)
}

func TestAnAreaIsCheckedWhereverItWasAltered(t *testing.T) {
	folder := t.TempDir()
	c := newCatalog(t, settings{"remote": folder})
	properties := []parquetlib.WriterProperty{parquetlib.WithMaxRowGroupLength(2000)}
	data, err := fixture.Table{Rows: 6000, Properties: properties}.Bytes()
	must(t, err)
	asset := c.publish("a.parquet", data).Assets[0]
	path := filepath.Join(folder, "parks/iceberg", asset.Stored.Path)
	stored, err := os.ReadFile(path)
	must(t, err)
	pullAll := func() error {
		opts := backend.PullOptions{BBox: &backend.BBox{-180, -90, 180, 90}}
		_, err := c.Pull(t.Context(), folder, t.TempDir(), "parks", opts)
		return err
	}
	check := func(message string) {
		t.Helper()
		must(t, pullAll())
		for _, at := range []int{0, len(data) / 2, len(stored) - int(asset.TailSize) + 20, len(stored) - 20} {
			stored[at] ^= 1
			must(t, os.WriteFile(path, stored, 0o600))
			fails(t, pullAll(), backend.ErrDamaged, message)
			stored[at] ^= 1
		}
		must(t, os.WriteFile(path, stored, 0o600))
	}
	check("a part of it does not have the hash")

	// An earlier release listed no tail.
	var index versionsfile.Document
	must(t, json.Unmarshal([]byte(testenv.Tree(t, folder)["parks/versions.json"]), &index))
	index.Versions[0].Assets["a.parquet"].Table.TailSize = 0
	text, err := versionsfile.Encode(index)
	must(t, err)
	testenv.WriteTree(t, folder, map[string]string{"parks/versions.json": string(text)})
	check("does not have the size and SHA-256")
}
