package config_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/config/rules"
	"portolan/internal/geo/crs"
	"portolan/internal/test/testenv"
)

func load(t *testing.T, text string) *config.Config {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{layout.Config: text})
	c, err := config.Load(dir, nil)
	testenv.Must(t, err)
	return c
}

func rulesOf(t *testing.T, c *config.Config, id backend.CollectionID) rules.Rules {
	t.Helper()
	found, err := c.Gates(id)
	testenv.Must(t, err)
	return found
}

const sample = `notes: the Python tool's keys are passed over
partitioning: {max_rows: 5, strategy: kdtree}
gates:
  min_rows: 1_000
  max_row_change: 10
  geometry: yes
  crs: epsg:28992
  not_null: id, 2020
collections:
  imagery: {remote: s3://bucket/x, keep: 3, pmtiles: {enabled: true}}
  transport/roads:
    key: [a, "b,c"]
    gates:
      min_rows: null
      geometry: false
      unique: true
      max_row_change: "2.5 %"
      within: [170, -20, -170, 0.5]
`

func TestACollectionReplacesTheCatalogsRules(t *testing.T) {
	c := load(t, sample)
	want := rules.Rules{MinRows: new(int64(1000)), MaxRowChange: new(10.0), Geometry: true, CRS: crs.CRS{Code: "EPSG:28992"}, NotNull: []string{"id", "2020"}}
	testenv.Equal(t, "imagery", rulesOf(t, c, "imagery"), want)
	want.MinRows, want.Geometry, want.UniqueKey, want.MaxRowChange, want.Within = nil, false, true, new(2.5), &[4]float64{170, -20, -170, 0.5}
	testenv.Equal(t, "roads", rulesOf(t, c, "transport/roads"), want)
	key, err := c.Key("transport/roads")
	testenv.Must(t, err)
	testenv.Equal(t, "key", key, []string{"a", "b,c"})
	testenv.Equal(t, "configured", c.Configured(), []backend.CollectionID{"transport/roads"})

	testenv.WriteTree(t, c.Root, map[string]string{layout.Config: "gates: {unique: false, not_null: []}"})
	testenv.Equal(t, "empty after an edit", rulesOf(t, c, "transport/roads").Empty(), true)
}

var mistakes = map[string]string{
	"gates:\n  min_row: 1":                                `config.yaml, line 2: there is no gate "min_row"; the nearest are: min_rows`,
	"gates:\n  min_rows: 1,000":                           "line 2: the gate min_rows: write a whole number",
	"gates: {max_rows: -1}":                               "whole number",
	"gates: {min_rows: true}":                             "whole number",
	"gates: {max_row_change: 0.1}":                        "0.1 is ambiguous; write 10% or 0.1%",
	"gates: {geometry: valid}":                            "true or false",
	"gates: {not_null: true}":                             "a column's name",
	"gates: {unique: [a, a]}":                             "listed twice",
	"gates: {within: [0, 300000, 280000, 625000]}":        "from -90 to 90",
	"gates: {within: [0, 2, 1, 1]}":                       "south is above",
	"gates: {within: [0, NaN, 1, 1]}":                     "not a number",
	"gates: {crs: 28992 m}":                               "such as EPSG:28992",
	"gates:\n- min_rows: 1":                               "no dash",
	"gates:\nmin_rows: 1":                                 "line 2: the rule min_rows would be ignored",
	"gates.min_rows: 1":                                   "each part on its own line",
	"gate: {min_rows: 1}":                                 `did you mean "gates"`,
	"checks: {min_rows: 1}":                               `did you mean "gates"`,
	"key: id":                                             "belongs to one collection",
	"colections: {parks: {key: id}}":                      `did you mean "collections"`,
	"parks: {gates: {min_rows: 1}}":                       `did you mean "collections"`,
	"collections:\n  parks:\n    kye: id":                 `line 3: the key "kye" would be ignored; did you mean "key"`,
	"collections: {parks: {Gates: {x: 1}}}":               `did you mean "gates"`,
	"collections: {parks: {gates: {key: id}}}":            "key is not a gate",
	"collections: {parks: {key: {a: b}}}":                 "the key: write",
	"collections: {parks: , gates: {min_rows: 1}}":        "not under a collection's name",
	"collections: [{parks: {key: id}}]":                   "no dash",
	"collections: {a.b: {key: id}}":                       "cannot name a collection",
	"collections: {a: {b: {gates: {min_rows: 1}}}}":       `as "a/b"`,
	"backend: iceberg\n---\ngates: {min_rows: 1}":         "line 2: a second YAML document",
	"x: &x {min_row: 1}\ngates: {<<: *x, geometry: true}": `line 1: there is no gate "min_row"`,
}

func TestNoGateIsSilentlyOff(t *testing.T) {
	for text, want := range mistakes {
		_, err := load(t, text).Gates("parks")
		testenv.Fails(t, err, backend.ErrInvalid, want)
	}
	c := load(t, "collections: {parks: {gate: {}}, roads: {gates: {geometry: true}}}")
	testenv.Equal(t, "another collection", rulesOf(t, c, "roads"), rules.Rules{Geometry: true})
}

func TestAnEditChangesOnePlace(t *testing.T) {
	const shared = `usual: &usual {min_rows: 1, geometry: true}
collections:
  a: {gates: &own {<<: *usual, max_rows: 9}}
  b: {gates: *own}
`
	before := rules.Rules{MinRows: new(int64(1)), MaxRows: new(int64(9)), Geometry: true}
	after := rules.Rules{MaxRows: new(int64(9)), Geometry: true}
	for edited, other := range map[backend.CollectionID]backend.CollectionID{"a": "b", "b": "a"} {
		for _, value := range []string{"", "false"} {
			c := load(t, shared)
			testenv.Must(t, c.Set("collections."+string(edited)+".gates.min_rows", value))
			testenv.Equal(t, "edited", rulesOf(t, c, edited), after)
			testenv.Equal(t, "other", rulesOf(t, c, other), before)
		}
	}
}

func TestAwkwardNamesSurviveWriting(t *testing.T) {
	c := load(t, "# ours\n")
	for _, id := range []backend.CollectionID{"2024", "null", "a/b c", "gates", "key"} {
		for _, key := range [][]string{{"no"}, {"true"}, {"a,b"}, {"null", "1", "x: y", " é"}, nil} {
			testenv.Must(t, c.SetKey(id, key))
			got, err := c.Key(id)
			testenv.Must(t, err)
			testenv.Equal(t, string(id), got, key)
		}
	}
}

func FuzzGates(f *testing.F) {
	f.Add(sample)
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		testenv.WriteTree(t, dir, map[string]string{layout.Config: text})
		c, err := config.Load(dir, nil)
		if err != nil {
			return
		}
		for _, id := range append(c.Configured(), "") {
			declared, err := c.Declared(id)
			if err != nil {
				continue
			}
			sent := map[string]json.RawMessage{}
			for name, value := range declared {
				sent[name] = json.RawMessage(value)
			}
			received, err := config.ParseDeclared(id, sent)
			testenv.Must(t, err)
			testenv.Equal(t, "through a remote", received, declared)
		}
	})
}

func TestOneCollectionCostsTheSameAmongMany(t *testing.T) {
	allocations := func(collections int) float64 {
		text := "collections:\n"
		for i := range collections {
			text += fmt.Sprintf("  c%d: {key: id, gates: {min_rows: 1}}\n", i)
		}
		c := load(t, text)
		return testing.AllocsPerRun(3, func() {
			rulesOf(t, c, "c1")
			c.Configured()
		})
	}
	few, many := allocations(5), allocations(500)
	if many > 2*few {
		t.Errorf("it takes %v allocations among 5 collections, and %v among 500", few, many)
	}
}
