package featuremerge_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon"
	"portolan/internal/review/canon/canontest"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featuremerge"
	"portolan/internal/test/testenv"
)

// set reads a table such as "id# a: 1 x, 2 -". A column that ends in # has integers, one that ends
// in % has floats, and - is null.
func set(t *testing.T, text string) dataset.Set {
	header, body, _ := strings.Cut(text, ":")
	var fields []arrow.Field
	for name := range strings.FieldsSeq(header) {
		var kind arrow.DataType = arrow.BinaryTypes.String
		if strings.HasSuffix(name, "#") {
			kind = arrow.PrimitiveTypes.Int64
		}
		if strings.HasSuffix(name, "%") {
			kind = arrow.PrimitiveTypes.Float64
		}
		fields = append(fields, canontest.Column(strings.TrimRight(name, "#%"), kind))
	}
	var rows []string
	for line := range strings.SplitSeq(body, ",") {
		var members []string
		for i, value := range strings.Fields(line) {
			if value != "-" {
				members = append(members, fmt.Sprintf("%q: %q", fields[i].Name, value))
			}
		}
		if strings.TrimSpace(line) != "" {
			rows = append(rows, "{"+strings.Join(members, ",")+"}")
		}
	}
	return canontest.Set(t, canontest.File(t, fields, rows))
}

// text writes merged rows as set reads them, in order.
func text(t *testing.T, m *featuremerge.Merged) string {
	var header, rows []string
	for _, f := range m.Fields {
		header = append(header, f.Name+map[string]string{"long": "#", "double": "%"}[f.Type])
	}
	testenv.Must(t, m.Rows(t.Context(), func(values []canon.Value) error {
		var row []string
		for i, v := range values {
			row = append(row, "-")
			if v != nil {
				row[i] = canon.Text(v, &m.Fields[i])
			}
		}
		rows = append(rows, strings.Join(row, " "))
		return nil
	}))
	slices.Sort(rows)
	return strings.TrimSpace(strings.Join(header, " ") + ": " + strings.Join(rows, ", "))
}

func merge(t *testing.T, base, source, target string, opts featuremerge.Options) (*featuremerge.Merged, error) {
	if opts.Key == nil {
		opts.Key = []string{"id"}
	}
	sides := featuremerge.Sides{Base: set(t, base), Source: set(t, source), Target: set(t, target)}
	m, err := featuremerge.Merge(t.Context(), sides, opts)
	t.Cleanup(m.Close)
	return m, err
}

func TestChangesThatDoNotMeetAreMerged(t *testing.T) {
	for name, c := range map[string][4]string{
		"different features":        {"id# a: 1 x, 2 x, 3 x", "id# a: 1 y, 2 x, 4 n", "id# a: 1 x, 2 z, 3 x, 5 m", "id# a: 1 y, 2 z, 4 n, 5 m"},
		"different columns":         {"id# a b: 1 x x", "id# a b: 1 y x", "id# a b: 1 x -", "id# a b: 1 y -"},
		"the same changes":          {"id# a: 1 x, 2 x", "id# a: 1 y, 3 n", "id# a: 1 y, 3 n", "id# a: 1 y, 3 n"},
		"a new column":              {"id# a: 1 x, 2 x", "id# a b: 1 x p, 2 x q", "id# a: 1 y, 3 n", "id# a b: 1 y p, 3 n -"},
		"two new columns":           {"id#: 1", "id# a: 1 x, 2 y", "id# b: 1 p, 2 q", "id# b a: 1 p x, 2 q y"},
		"one new on both":           {"id#: 1, 2", "id# a: 1 x, 2 -", "id# a: 1 -, 2 y", "id# a: 1 x, 2 y"},
		"a removed column":          {"id# a b: 1 x p", "id# a: 1 x", "id# a b: 1 y p, 2 n q", "id# a: 1 y, 2 n"},
		"a key becomes text":        {"id# a: 1 x", "id a: 1 x, k n", "id# a: 1 y, 2 m", "id a: 1 y, 2 m, k n"},
		"text becomes number":       {"id# a b: 1 5 x", "id# a# b: 1 5 x", "id# a b: 1 5 y, 2 - z", "id# a# b: 1 5 y, 2 - z"},
		"a number gains a fraction": {"id# a#: 1 5, 2 5", "id# a%: 1 5.5, 2 5", "id# a#: 1 5, 2 6, 3 7", "id# a%: 1 5.5, 2 6, 3 7"},
		"everything removed":        {"id# a: 1 x", "id# a:", "id# a: 1 x, 2 y", "id# a: 2 y"},
		"null keys":                 {"id# a: - x, - y, - y", "id# a: - p, - y, - y", "id# a: - x, - y, - q", "id# a: - p, - q, - y"},
		"a null key removed twice":  {"id# a: - x, - y", "id# a: - y", "id# a: - y", "id# a: - y"},
		"a null key added twice":    {"id# a: 1 x", "id# a: 1 x, - n", "id# a: 1 y, - n", "id# a: - n, 1 y"},
		"a repeated key":            {"id# a: 1 x, 1 y, 1 y", "id# a: 1 p, 1 y, 1 y", "id# a: 1 x, 1 y", "id# a: 1 p, 1 y"},
		"repeats and a new column":  {"id# a: 1 x, 1 y", "id# a b: 1 x p, 1 y q", "id# a: 1 x, 1 y, 2 z", "id# a b: 1 x p, 1 y q, 2 z -"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, behavior := range []backend.Behavior{backend.Normal, backend.Force} {
				m, err := merge(t, c[0], c[1], c[2], featuremerge.Options{Behavior: behavior})
				testenv.Must(t, err)
				testenv.Equal(t, "conflicts", m.Conflicts, nil)
				testenv.Equal(t, "rows", text(t, m), c[3])
			}
		})
	}
}

func TestABehaviorSettlesOnlyWhatConflicts(t *testing.T) {
	for _, c := range []struct{ base, source, target, conflict, forced, dropped string }{{
		"id# a b c: 1 x x x", "id# a b c: 1 s s x", "id# a b c: 1 t x t",
		`feature 1 was changed on both sides: it has a = "s" in S, and a = "t" in T`,
		"id# a b c: 1 s s t", "id# a b c: 1 t s t",
	}, {
		"id# a: 1 x, 2 x", "id# a: 2 s", "id# a: 1 t, 2 x", `feature 1 was removed in S, and has a = "t" in T`,
		"id# a: 2 s", "id# a: 1 t, 2 s",
	}, {
		"id# a: 1 x", "id# a: 1 -", "id# a: 2 t", `feature 1 has a = null in S, and was removed in T`,
		"id# a: 1 -, 2 t", "id# a: 2 t",
	}, {
		"id# a b:", "id# a b: 1 s -", "id# a b: 1 s t",
		`feature 1 was added on both sides: it has b = null in S, and b = "t" in T`, "id# a b: 1 s -", "id# a b: 1 s t",
	}, {
		"id# a: 1 x, 2 x", "id#: 1, 2, 3", "id# a: 1 t, 2 x", `column "a" was removed on one side, and has new values on the other`,
		"id#: 1, 2, 3", "id# a: 1 t, 2 x, 3 -",
	}, {
		"id# a: 1 x", "id# a: 1 x, 2 s", "id# b: 1 x", `column "a" was removed on one side, and has new values on the other`,
		"id# b a: 1 x x, 2 - s", "id# b: 1 x, 2 -",
	}, {
		"id# a: - x, 1 x", "id# a: - s, 1 s", "id# a: - t, 1 x",
		"features without a key were changed on both sides, and cannot be told apart", "id# a: - s, 1 s", "id# a: - t, 1 s",
	}, {
		"id# a: - x", "id# a:", "id# a: - t",
		"features without a key were changed on both sides, and cannot be told apart", "id# a:", "id# a: - t",
	}, {
		"id# a: - x", "id# a b: - x p", "id# a: - t",
		"features without a key were changed on both sides, and cannot be told apart", "id# a b: - x p", "id# a b: - t -",
	}, {
		"id# a: 1 x, 1 y", "id# a: 1 s, 1 y", "id# a: 1 t, 1 y, 2 t",
		"the key 1 repeats, and its features were changed on both sides (S has 2 rows, and T has 2)",
		"id# a: 1 s, 1 y, 2 t", "id# a: 1 t, 1 y, 2 t",
	}, {
		"id# a: 1 x, 1 x", "id# a: 1 x", "id# a: 1 x, 1 x, 1 x",
		"the key 1 repeats, and its features were changed on both sides (S has 1 row, and T has 3)",
		"id# a: 1 x", "id# a: 1 x, 1 x, 1 x",
	}} {
		for behavior, want := range map[backend.Behavior]string{backend.Force: c.forced, backend.Drop: c.dropped} {
			m, err := merge(t, c.base, c.source, c.target, featuremerge.Options{Behavior: behavior})
			testenv.Must(t, err)
			testenv.Equal(t, c.conflict, m.Count, 1)
			testenv.Equal(t, "conflict", featuremerge.Describe(m.Conflicts[0], "S", "T"), c.conflict)
			testenv.Equal(t, c.conflict, text(t, m), want)
		}
	}
}

func TestAKeyOfSeveralColumns(t *testing.T) {
	m, err := merge(t, "x y a: p 1 o, p 2 o", "x y a: p 1 s, p 2 s", "x y a: p 1 t, p 2 o",
		featuremerge.Options{Key: []string{"x", "y"}})
	testenv.Must(t, err)
	testenv.Equal(t, "key", m.Conflicts[0].Key, "p,1")
	testenv.Equal(t, "rows", text(t, m), "x y a: p 1 t, p 2 s")
}

func TestUnlikeSetsAreNotMerged(t *testing.T) {
	for _, c := range [][4]string{
		{"id a: 1 x", "key a: 1 x", "id a: 1 y", `key column "id"`},
		{"id: 1", "id a#: 1 5", "id a: 1 x", "each side has given"},
		{"id a: 1 5", "id a#: 1 5", "id a: 1 5, 2 x", "has new values"},
		{"id a#: 1 5", "id a%: 1 5.5", "id a#: 1 5, 2 9007199254740993", "has new values"},
	} {
		_, err := merge(t, c[0], c[1], c[2], featuremerge.Options{})
		testenv.Fails(t, err, featuremerge.ErrUnlike, c[3])
	}
}

func TestAGeometryThatIsOnlySpeltOrNamedOtherwiseGivesWayToAnEdit(t *testing.T) {
	points := func(name string, geometries ...[]byte) dataset.Set {
		fields := []arrow.Field{canontest.Column("id", arrow.PrimitiveTypes.Int64), canontest.Column(name, arrow.BinaryTypes.Binary)}
		var rows []string
		for id, geometry := range geometries {
			rows = append(rows, fmt.Sprintf(`{"id": %d, %q: %s}`, id, name, canontest.Binary(geometry)))
		}
		return canontest.Set(t, canontest.File(t, fields, rows))
	}
	here, there := canontest.Point(1, 2), canontest.Point(3, 4)
	multi := canontest.Multi(wkb.MultiPoint, here)
	m, err := featuremerge.Merge(t.Context(), featuremerge.Sides{
		Base: points("geometry", here, here), Source: points("geom", multi, multi), Target: points("geometry", there, here),
	}, featuremerge.Options{Key: []string{"id"}})
	testenv.Must(t, err)
	defer m.Close()
	testenv.Equal(t, "conflicts", m.Count, 0)
	testenv.Equal(t, "rows", text(t, m), fmt.Sprintf("id# geom: 0 %x, 1 %x", there, multi))
}

// Each side edits its own features, and its own column of some others, in more rows than fit in memory.
func TestRandomEditsAgainstAModel(t *testing.T) {
	const count = 3000
	random := rand.New(rand.NewPCG(1, 2))
	var base, source, target, want = map[int][2]int{}, map[int][2]int{}, map[int][2]int{}, map[int][2]int{}
	for id := range count {
		was := [2]int{random.IntN(9), random.IntN(9)}
		base[id], source[id], target[id], want[id] = was, was, was, was
		own := []map[int][2]int{source, target}[random.IntN(2)]
		switch random.IntN(5) {
		case 0:
			delete(own, id)
			delete(want, id)
		case 1:
			own[id+count], want[id+count] = was, was
		case 2:
			source[id], target[id], want[id] = [2]int{10, was[1]}, [2]int{was[0], 11}, [2]int{10, 11}
		}
	}
	spell := func(rows map[int][2]int) string {
		var lines []string
		for id := range maps.Keys(rows) {
			lines = append(lines, fmt.Sprint(id, rows[id][0], rows[id][1]))
		}
		slices.Sort(lines)
		return "id# a# b#: " + strings.Join(lines, ", ")
	}
	m, err := merge(t, spell(base), spell(source), spell(target), featuremerge.Options{Scratch: t.TempDir(), Memory: 96 << 10})
	testenv.Must(t, err)
	testenv.Equal(t, "conflicts", m.Count, 0)
	testenv.Equal(t, "rows", text(t, m), spell(want))
}

func TestADeclaredRenameMergesWithAnEdit(t *testing.T) {
	renamed := set(t, "nr# street: 1 x, 2 y")
	renamed.Fields[0].FirstName, renamed.Fields[1].FirstName = "id", "straat"
	sides := featuremerge.Sides{Base: set(t, "id# straat: 1 x, 2 x"), Source: renamed, Target: set(t, "id# straat: 1 z, 2 x, 3 n")}
	m, err := featuremerge.Merge(t.Context(), sides, featuremerge.Options{Key: []string{"id"}})
	testenv.Must(t, err)
	defer m.Close()
	testenv.Equal(t, "conflicts", m.Count, 0)
	testenv.Equal(t, "first name", m.Fields[1].FirstName, "straat")
	testenv.Equal(t, "rows", text(t, m), "nr# street: 1 z, 2 y, 3 n")
}
