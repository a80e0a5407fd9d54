package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/cmd/portolan/app"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// script is run in a folder that holds the inputs. A line that starts with "!" must
// fail, and one that starts with "<" names a file whose fields are promised.
const script = `
--version
init city --remote ../site --title City --license CC0-1.0
config set gates.min_rows 2
config get gates.min_rows
config list
publish parks p.parquet=one.parquet notes.txt -m First
publish parks p.parquet=two.parquet -m Second
pull site parks@^1 --output data
< data/portolan.lock
pull site parks --output area --bbox 4,51,6,53
< area/portolan.lock
diff parks 1.0.0 1.1.0 --key id
diff parks 1.1.0 narrow.parquet --key id
! publish parks p.parquet=tiny.parquet
! check parks p.parquet=tiny.parquet
publish parks p.parquet=narrow.parquet --remove notes.txt --skip-gates -m Third
config unset gates.min_rows
list
info parks@1.1.0
stac parks
withdraw parks 1.1.0 -m Wrong
outdated --output data
hold parks 1.0.0
list parks
< city/parks/versions.json
clone site copy
rollback parks 1.0.0 -m Back
drift --catalog copy
verify
sync --catalog copy
! push
restore parks --output old
status
add city/stops
status
version current stops
version list stops
version bump stops 3.0.0 --notes Third --yes
rm city/stops/b.txt
version rollback stops 3.0.0
version prune stops --keep 2
prune stops --keep 1
! purge parks 1.1.0 -m Private --yes
purge parks 2.0.0 -m Private --yes
retire parks -m Replaced --successor stops
< city/parks/versions.json
< site/parks/versions.json
< site/stops/versions.json
gc
migrate
tag first
branch dev
switch dev
publish lakes l.parquet=one.parquet -m Lakes
log
diff main dev
cherry-pick dev --into main --dry-run
merge dev --into main
publish lakes l.parquet=two.parquet
publish lakes l.parquet=tiny.parquet --ref main
! merge dev --into main
revert main --into main
release lakes
sql --file refs.sql
branch
tag
`

func TestSurfaceOfJSONFields(t *testing.T) {
	testenv.Slow(t)
	t.Chdir(t.TempDir())
	writeInputs(t)
	now := facts{}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		words := strings.Fields(line)
		if words[0] == "<" {
			data, err := os.ReadFile(words[1])
			testenv.Must(t, err)
			now.addDocument(t, words[1][strings.LastIndex(words[1], "/")+1:], string(data))
			continue
		}
		wanted := 0
		if words[0] == "!" {
			wanted, words = 1, words[1:]
		}
		code, out, said := runUntil(t.Context(), append(words, "--json")...)
		if code != wanted {
			t.Fatalf("%s: exit code %d\n%s%s", strings.TrimSpace(line), code, out, said)
		}
		now.addOutput(t, out)
		if words[0] == "init" {
			t.Setenv("PORTOLAN_CATALOG", "city")
			testenv.WriteTree(t, "city/stops", map[string]string{"a.txt": "a", "b.txt": "b", "c.txt": "c"})
		}
		if words[0] == "add" { // for the next version to have a change
			testenv.WriteTree(t, "city/stops", map[string]string{"a.txt": "changed"})
			testenv.Must(t, os.Remove("city/stops/c.txt"))
		}
	}
	now.addOutput(t, serve(t))
	compare(t, "json.txt", now)
}

func writeInputs(t *testing.T) {
	for name, table := range map[string]fixture.Table{
		"one": {Rows: 3}, "two": {Rows: 4, FirstID: 1}, "tiny": {Rows: 1},
		"narrow": {Rows: 4, Columns: []arrow.Field{fixture.ID, fixture.Geometry}},
	} {
		testenv.Must(t, table.Write(name+".parquet"))
	}
	testenv.WriteTree(t, ".", map[string]string{"notes.txt": "notes", "refs.sql": "LIST REFERENCES; SHOW LOG; LIST CONTENTS; CREATE BRANCH more"})
}

// serve returns what a server prints when it is ready, and stops it.
func serve(t *testing.T) string {
	ctx, stop := context.WithCancel(t.Context())
	r, w := io.Pipe()
	go func() {
		app.Run(ctx, []string{"portolan", "serve", "--listen", "127.0.0.1:0", "--json"}, nil, w, io.Discard)
		_ = w.Close()
	}()
	var ready json.RawMessage
	err := json.NewDecoder(r).Decode(&ready)
	stop()
	_, _ = io.Copy(io.Discard, r)
	testenv.Must(t, err)
	return string(ready)
}

func (f facts) addOutput(t *testing.T, out string) {
	t.Helper()
	var envelope struct{ Command string }
	testenv.Must(t, json.Unmarshal([]byte(out), &envelope))
	f.addDocument(t, envelope.Command, out)
}

func (f facts) addDocument(t *testing.T, name, text string) {
	t.Helper()
	var value any
	testenv.Must(t, json.Unmarshal([]byte(text), &value))
	f.addValue(name+": ", value)
}

// byName are the objects whose keys are the user's names, and not fields.
var byName = []string{".assets", ".collections", ".files"}

// addValue adds the path of every field, and another line for its type unless it is null.
func (f facts) addValue(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		named := slices.ContainsFunc(byName, func(end string) bool { return strings.HasSuffix(path, end) })
		for key, member := range value {
			if named {
				key = "*"
			}
			f.add(path + "." + key)
			f.addValue(path+"."+key, member)
		}
	case []any:
		f.add(path, "list")
		for _, member := range value {
			f.addValue(path+"[]", member)
		}
	case float64:
		f.add(path, "number")
	case string, bool:
		f.add(path, fmt.Sprintf("%T", value))
	}
}

func TestWhatBreaksJSON(t *testing.T) {
	const document = `{"id": "7", "note": null, "none": [], "files": {"a": {"size": 1}}, "versions": [{"current": true}]}`
	checkEdits(t, document, func(text string) facts {
		f := facts{}
		f.addDocument(t, "list", text)
		return f
	}, []edit{
		{`"size": 1`, `"size": 2, "rows": 3`, false},
		{`null`, `"text"`, false},
		{`[]`, `[1]`, false},
		{`"a"`, `"b"`, false},
		{`"7"`, `7`, true},
		{`"7"`, `null`, true},
		{`"note": null,`, ``, true},
		{`[]`, `null`, true},
		{`"size"`, `"bytes"`, true},
		{`"current"`, `"latest"`, true},
	})
}
