package app_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"portolan/internal/remote/store"
	"portolan/internal/test/services"
	"portolan/internal/test/sourcetest"
	"portolan/internal/test/testenv"
)

// Each script has a server at $PRIVATE. It is also the proxy for every other host, so that it can pass for a public one.
func TestSourceScripts(t *testing.T) {
	testenv.Slow(t)
	server := func(ts *testscript.TestScript) *sourcetest.Server { return ts.Value("server").(*sourcetest.Server) }
	testscript.Run(t, testscript.Params{
		Dir: "testdata/sources",
		Setup: func(env *testscript.Env) error {
			s := sourcetest.New(t, 25)
			env.Values["server"] = s
			env.Vars = append(env.Vars, "PRIVATE="+s.URL, "HTTP_PROXY="+s.URL, "PUBLIC=http://gis.example.org",
				"ARCGIS="+sourcetest.ArcGIS, "OGCAPI="+sourcetest.OGCAPI, "FILE="+sourcetest.File)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"field": checkField,
			// trees COUNT [TOKEN] edits the layer.
			"trees": func(ts *testscript.TestScript, _ bool, args []string) {
				count, err := strconv.Atoi(args[0])
				ts.Check(err)
				s := server(ts)
				s.Edit(func() {
					s.IDs, s.Token = nil, strings.Join(args[1:], "")
					for id := range count {
						s.IDs = append(s.IDs, id+1)
					}
					s.Edited++
				})
			},
			// requests [COUNT] checks how many have come since the last time.
			"requests": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := strconv.Itoa(len(server(ts).Requests())); len(args) > 0 && got != args[0] {
					ts.Fatalf("there were %s requests", got)
				}
			},
			// nowhere DIR TEXT... searches every byte below a folder, and of the last command's output.
			"nowhere": func(ts *testscript.TestScript, _ bool, args []string) {
				files := testenv.Tree(t, ts.MkAbs(args[0]))
				if len(files) == 0 {
					ts.Fatalf("%s has no files", args[0])
				}
				files["the output"] = ts.ReadFile("stdout") + ts.ReadFile("stderr")
				for name, content := range files {
					for _, text := range args[1:] {
						if strings.Contains(name+content, text) {
							ts.Fatalf("%s has %s", name, text)
						}
					}
				}
			},
		},
	})
}

func TestAnObjectInABucketIsRefreshed(t *testing.T) {
	for _, kind := range services.Stores[1:] {
		t.Run(kind, func(t *testing.T) {
			bucket, catalog := services.NewStore(t, kind), t.TempDir()
			var opener store.Opener
			defer opener.Close()
			objects, err := opener.OpenLocation(t.Context(), bucket)
			testenv.Must(t, err)
			for _, step := range []struct{ content, command, want string }{
				{"", "publish stops " + bucket + "/stops.csv", "no such object"},
				{"id\n1\n", "publish stops " + bucket + "/stops.csv --geometry none", "Published stops 1.0.0"},
				{"", "refresh", "stays at 1.0.0"},
				{"id\n2\n", "refresh", "Published stops 1.1.0"},
			} {
				if step.content != "" {
					testenv.Must(t, store.Write(t.Context(), objects, "stops.csv", []byte(step.content), store.PutOptions{}))
				}
				_, stdout, stderr := run(append(strings.Fields(step.command), "--catalog", catalog)...)
				if !strings.Contains(stdout+stderr, step.want) {
					t.Fatalf("%s said %s%s", step.command, stdout, stderr)
				}
			}
		})
	}
}
