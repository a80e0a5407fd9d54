package versionsfile_test

import (
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
	"portolan/internal/test/testenv"
)

func TestATimeWithoutAZoneIsUTC(t *testing.T) {
	doc, err := versionsfile.Parse([]byte(`{"versions": [{"created": "2025-03-01T10:00:00.5"}]}`), "here")
	testenv.Must(t, err)
	testenv.Equal(t, "time", doc.Versions[0].Created.Format(time.RFC3339), "2025-03-01T10:00:00Z")
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	for text, family := range map[string]error{
		`<html>`:          backend.ErrDamaged,
		`{}`:              backend.ErrDamaged,
		`{"versions": 1}`: backend.ErrDamaged,
		`{"spec_version": "3.0.0", "versions": 1}`: backend.ErrNewerFormat,
	} {
		_, err := versionsfile.Parse([]byte(text), "parks/versions.json")
		testenv.Fails(t, err, family, "parks/versions.json")
	}
}

func TestIssuedHasKeptAndRemovedNumbers(t *testing.T) {
	kept := versionsfile.Entry{Version: "2.0.0", SnapshotID: 1<<62 + 1}
	removed := versionsfile.Removed{Version: "1.0.0", SnapshotID: 1}
	doc := versionsfile.Document{Versions: []versionsfile.Entry{kept}, Removed: []versionsfile.Removed{removed}}
	data, err := versionsfile.Encode(doc)
	testenv.Must(t, err)
	want := []versionsfile.Removed{{Version: kept.Version, SnapshotID: kept.SnapshotID}, removed}
	testenv.Equal(t, "issued", versionsfile.Issued(data), want)
}

func TestCollectionsAreFoundOnlyInsideTheRemote(t *testing.T) {
	remote := store.Folder(t.TempDir())
	testenv.WriteTree(t, string(remote), map[string]string{
		"catalog.json": `{"links": [{"rel": "child", "href": "./city/catalog.json"},
			{"rel": "child", "href": "./a/../../out/collection.json"}, {"rel": "archives", "href": "./old/collection.json"}]}`,
		"city/catalog.json": `{"links": [{"rel": "child", "href": "./parks/collection.json"},
			{"rel": "child", "href": "./catalog.json"}]}`,
	})
	ids, err := versionsfile.Collections(t.Context(), remote, false)
	testenv.Must(t, err)
	testenv.Equal(t, "collections", ids, []backend.CollectionID{"city/parks"})
	_, err = versionsfile.Fetch(t.Context(), remote, "olde")
	testenv.Fails(t, err, backend.ErrNotFound, "city/parks")
}

func TestADayIsFoundInTheDocument(t *testing.T) {
	const text = `{"current_version": "1.3.0", "versions": [
		{"version": "1.0.0", "created": "2026-03-01T10:00:00"}, {"version": "1.2.0", "created": "2026-03-05T10:00:00Z"},
		{"version": "1.3.0", "created": "2026-03-09T10:00:00Z"}],
		"rollbacks": [{"version": "1.0.0", "at_ms": 1772877600000}],
		"removed": [{"version": "1.1.0", "state": "pruned", "created": "2026-03-03T10:00:00Z"}]}`
	doc, err := versionsfile.Parse([]byte(text), "versions.json")
	testenv.Must(t, err)
	for date, want := range map[string]string{
		"2026-03-02": "1.0.0", "2026-03-04": "1.1.0", "2026-03-06": "1.2.0", "2026-03-07": "1.0.0", "2026-03-09": "1.3.0",
	} {
		number, err := doc.On("parks", date)
		testenv.Must(t, err)
		testenv.Equal(t, date, number, want)
	}

	doc.Removed[0].Created = versionsfile.Time{}
	_, err = doc.On("parks", "2026-03-04")
	testenv.Fails(t, err, backend.ErrNotFound, "may be 1.1.0")
	number, err := doc.On("parks", "2026-03-06")
	testenv.Must(t, err)
	testenv.Equal(t, "after the one without a date", number, "1.2.0")
}
