package listing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/test/testenv"
)

var city = Catalog{Stamp: Stamp{Address: "https://example.org/a--b", Publisher: "A --> B"}}

// released returns a collection that has had a version every second, from a moment on.
func released(id backend.CollectionID, from, count int) Collection {
	c := Collection{ID: id}
	for i := range count {
		created := time.Unix(int64(from+i), 0)
		c.Versions = append(c.Versions, backend.Version{
			Number: fmt.Sprintf("1.%d.0", i), SnapshotID: int64(i + 1), Created: created, Current: i == count-1,
		})
	}
	return c
}

func update(t *testing.T, f Format, old []byte, fresh ...Collection) []byte {
	t.Helper()
	file, err := f.Update(city, old, fresh, func(id backend.CollectionID) bool { return id != "gone" })
	testenv.Must(t, err)
	return file
}

func TestAListIsTheSameInWhateverOrderItWasWritten(t *testing.T) {
	a, b := released("index", 1, 2), released("green/small parks", 5, 1)
	for _, f := range []Format{Feed, DCATUS, DCATAP, Sitemap} {
		stepwise := update(t, f, nil, released("index", 1, 1), released("gone", 9, 1))
		stepwise = update(t, f, update(t, f, stepwise, b), a)
		testenv.Equal(t, f.Name, string(stepwise), string(update(t, f, nil, a, b)))

		stamp, stamped := StampOf(stepwise)
		testenv.Equal(t, "its stamp", []any{stamp, stamped}, []any{city.Stamp, true})
		testenv.Equal(t, "with other line ends", f.IsGenerated([]byte(strings.ReplaceAll(string(stepwise), "\n", "\r\n"))), true)
		testenv.Equal(t, "once edited", f.IsGenerated([]byte(strings.Replace(string(stepwise), "index", "mine", 1))), false)
	}
}

func TestTheFeedHasTheNewestOfAllCollections(t *testing.T) {
	listed := Feed.Listed(city, update(t, Feed, update(t, Feed, nil, released("a", 100, 49)), released("b", 1, 10)))
	testenv.Equal(t, "entries", len(listed), feedEntries)
	testenv.Equal(t, "the first and the last", []backend.CollectionID{listed[0], listed[49]}, []backend.CollectionID{"a", "b"})
}

func TestAPurgedVersionKeepsItsEntryAndComesFirst(t *testing.T) {
	c := released("a", 1, 2)
	before := c.events(feedEntries)[1]
	c.Versions = c.Versions[1:]
	c.Ledger = ledger.Ledger{{Version: "1.0.0", Snapshot: 1, Created: 1000, State: ledger.Purged, Reason: "names"}}
	c.Marks = ledger.Marks{{Action: ledger.Purge, Snapshot: 1, At: 9000}}
	after := c.events(feedEntries)[0]
	testenv.Equal(t, "entry", []string{after.name, after.heading}, []string{before.name, "1.0.0 (purged)"})
}

func TestOnlySafeAddressesAreListed(t *testing.T) {
	for href, want := range map[string]string{
		"./a b.csv": city.Address + "/p/a%20b.csv", "https://example.org/?a=<b>": "https://example.org/?a=%3Cb%3E",
		"javascript:alert(1)": "", "file:///home/a": "", "//example.org/a": "", "/a": "",
	} {
		testenv.Equal(t, href, Collection{ID: "p"}.resolve(city, href), want)
	}
}
