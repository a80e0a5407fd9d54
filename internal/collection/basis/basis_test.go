package basis

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/test/testenv"
)

func newFolder(t *testing.T, files map[string]string) *workspace.Folder {
	settings, err := config.Load(t.TempDir(), nil)
	testenv.Must(t, err)
	testenv.WriteTree(t, settings.Root, files)
	return workspace.NewFolder("iceberg", settings, backend.Options{})
}

func assetOf(name, content string) state.Asset {
	return state.Asset{Name: name, Brief: state.Brief{SHA256: digest.Bytes([]byte(content))}}
}

// history returns a head whose versions each set the asset a, as in "alice:text". They are
// pruned, so that the ledger alone says what they changed.
func history(changes ...string) workspace.Start {
	h, _ := state.Of("p", nil)
	var current state.Asset
	for i, change := range changes {
		origin, content, _ := strings.Cut(change, ":")
		current = assetOf("a", content)
		h.Ledger = append(h.Ledger, ledger.Entry{
			Version: "1." + string(rune('0'+i)) + ".0", Snapshot: int64(i + 1), Parent: int64(i), Origin: origin,
			State: ledger.Pruned, Files: ledger.NewTraces(map[string][]string{"a": nil}),
		})
	}
	h.Current = &table.Snapshot{SnapshotID: int64(len(changes)), Summary: &table.Summary{Properties: iceberg.Properties{}}}
	return workspace.Start{Head: h, Base: &state.Record{Assets: state.Assets{current}}}
}

func TestOnlyOtherPeoplesChangesConflict(t *testing.T) {
	for want, changes := range map[string][]string{
		"":      {"alice:1", "me:2"},
		"1.1.0": {"me:1", "alice:2", "me:3"},
		"1.2.0": {"me:1", "alice:2", ":3"},
	} {
		first := history(changes[0])
		b := &Base{bases: &bases{id: "p", origin: "me"}}
		b.seen = new(b.pointOf(first.Head, first.Base.Assets))
		reason, err := b.Conflict(t.Context(), history(changes...), assetOf("a", "mine"))
		testenv.Must(t, err)
		if (reason == "") != (want == "") || !strings.Contains(reason, want) {
			t.Errorf("after %v: got the conflict %q, want one that names %q", changes, reason, want)
		}
	}
}

func TestOnlyOtherPeoplesRollbacksConflict(t *testing.T) {
	for origin, want := range map[string]bool{"me": false, "alice": true} {
		later := history("me:1", "me:2")
		b := &Base{bases: &bases{id: "p", origin: "me"}}
		b.seen = new(b.pointOf(later.Head, later.Base.Assets))
		back := history("me:1")
		back.Head.Ledger = later.Head.Ledger
		back.Head.Rollbacks = []ledger.Rollback{{Version: "1.0.0", Origin: origin}}
		reason, err := b.Conflict(t.Context(), back, assetOf("a", "mine"))
		testenv.Must(t, err)
		testenv.Equal(t, origin, strings.Contains(reason, "a rollback to 1.0.0"), want)
	}
}

func TestSeeingAChangeLeavesAFileBasedOnWhatCameBefore(t *testing.T) {
	b, err := read(newFolder(t, map[string]string{"p/a": "1", "p/new": "mine", "p/same": "1"}), "p")
	testenv.Must(t, err)
	before := []state.Asset{assetOf("a", "1"), assetOf("absent", "1"), assetOf("same", "1")}
	after := []state.Asset{assetOf("a", "2"), assetOf("absent", "2"), assetOf("new", "2"), assetOf("same", "1")}
	b.see(history(":1", ":2").Head, after, new(b.pointOf(history(":1").Head, before)))

	testenv.Equal(t, "files with a base", len(b.Working), 2)
	testenv.Equal(t, "the base of a", b.Working["a"].Assets, fingerprints(before[:1]))
	testenv.Equal(t, "the base of new", b.Working["new"].Assets, map[string]string{})
	a := &unit{paths: map[string]string{"a": b.folder.Path("p/a")}, hashes: map[string]string{}}
	unedited, err := a.has(t.Context(), b.Working["a"].Files)
	testenv.Must(t, err)
	testenv.Equal(t, "a is unedited", unedited, true)
}

func TestAUnitIsAllThatComesFromOneFile(t *testing.T) {
	for name, want := range map[string]string{"s.dbf": "s.shp", "s.SHP": "s.shp", "s.shp.xml": "s.shp", "s.csv": "s.csv"} {
		testenv.Equal(t, name, unitOf(name), want)
	}
	layer := state.Asset{Name: "g_x.parquet", Brief: state.Brief{SHA256: "own", Source: "g.gpkg", SourceSHA256: "whole"}}
	testenv.Equal(t, "units", unitsOf(layer), []string{"g.gpkg", "g_x.parquet"})
	testenv.Equal(t, "hashes", hashesIn("g.gpkg", []state.Asset{layer}), map[string]string{"g.gpkg": "whole"})
}

func TestBasesThatCannotBeReadAreAnError(t *testing.T) {
	newer, err := json.Marshal(bases{Format: format + 1})
	testenv.Must(t, err)
	for content, family := range map[string]error{
		"{": backend.ErrDamaged, `{"seen": null}`: backend.ErrDamaged, `{"working": {"a": null}}`: backend.ErrDamaged,
		string(newer): backend.ErrNewerFormat,
	} {
		f := newFolder(t, nil)
		dir, name := filepath.Split(fileOf(f, "p"))
		testenv.WriteTree(t, dir, map[string]string{name: content})
		_, err := read(f, "p")
		testenv.Fails(t, err, family, name)
	}
}
