package nessie_test

import (
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestUndoingMainWithdrawsVersions(t *testing.T) {
	for name, undo := range map[string]func(catalog){
		"reset": func(c catalog) {
			before := c.at("main~1").head()
			c.reset("main", before)
			c.expect("head", c.head(), before)
		},
		"revert": func(c catalog) {
			c.expect("revert", summary(c.Revert(c.t.Context(), "main", backend.MergeOptions{})), "parks@1.0.0, roads@")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCatalog(t, settings{"remote": services.NewStore(t, "folder")})
			roads := files{"r.parquet": rows(t, fixture.Table{Rows: 2})}
			c.publish("parks", files{"p": "1"})
			dev := c.branch("dev")
			dev.publish("parks", files{"p": "2"})
			dev.publish("roads", roads)
			c.merge("dev")
			undo(c)
			c.collect()

			c.expect("histories", c.history("parks")+", "+c.history("roads"), "1.0.0* 1.1.0-, 1.0.0-")
			c.expect("withdrawn rows", c.contents("roads", "1.0.0"), roads)
			for wanted, want := range map[string]files{"parks@": {"p": "1"}, "parks@^1": {"p": "1"}, "parks@1.1.0": {"p": "2"}, "roads@1.0.0": roads} {
				id, version, _ := strings.Cut(wanted, "@")
				got, err := c.pull(backend.CollectionID(id), version)
				must(t, err)
				c.expect(wanted, got, want)
			}
			_, err := c.pull("roads", "")
			fails(t, err, backend.ErrNotFound, "every version of roads was withdrawn")
			for _, dir := range []string{c.dir, c.settings["remote"]} {
				tree := testenv.Tree(t, dir)
				c.expect("listed as a child", strings.Count(tree["catalog.json"], `"child"`), 1)
				c.expect("deprecated", strings.Contains(tree["roads/collection.json"], `"deprecated": true`), true)
				c.expect("current file", tree["roads/r.parquet"], "")
			}
			drift, err := c.CheckDrift(t.Context(), "roads")
			must(t, err)
			c.expect("drift", drift.Message, "in step")

			clone := newCatalog(t, nil)
			_, err = clone.Clone(t.Context(), c.settings["remote"])
			must(t, err)
			c.expect("clone", clone.history("parks")+", "+clone.history("roads"), "1.0.0* 1.1.0-, 1.0.0-")

			c.expect("no number twice", c.publish("parks", files{"p": "3"})+" "+c.publish("roads", files{"r.parquet": rows(t, fixture.Table{Rows: 3})}), "1.2.0 1.1.0")
			c.expect("children", strings.Count(testenv.Tree(t, c.settings["remote"])["catalog.json"], `"child"`), 2)
		})
	}
}

func TestResetCanBeUndone(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"p": "1"})
	c.publish("parks", files{"p": "2"})
	head := c.head()
	c.reset("main", "main~2")
	c.collect()
	c.reset("main", head)
	c.expect("history", c.history("parks"), "1.0.0 1.1.0*")
	c.expect("contents", c.contents("parks", ""), files{"p": "2"})
}

func TestMainNeverHoldsAPreRelease(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"p": "1"})
	c.branch("dev").publish("parks", files{"p": "2"})
	_, err := c.ResetReference(t.Context(), backend.Branch, "main", "dev")
	fails(t, err, backend.ErrConflict, "merge the branch")
	c.expect("history", c.history("parks"), "1.0.0*")
}

func TestRevertKeepsLaterChanges(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"a": "1", "b": "1"})
	c.publish("parks", files{"a": "2"})
	c.publish("parks", files{"b": "2"})
	c.expect("revert", summary(c.Revert(t.Context(), "main~1", backend.MergeOptions{})), "parks@1.3.0")
	c.expect("contents", c.contents("parks", ""), files{"a": "1", "b": "2"})
}
