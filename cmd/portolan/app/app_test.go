package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"portolan/backend"
	"portolan/backend/backendtest"
	"portolan/cmd/portolan/app"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "portolan" { // a script sets its own variables
		testenv.Isolate()
	}
	testscript.Main(m, map[string]func(){
		"portolan": func() { os.Exit(app.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr)) },
	})
}

func TestScripts(t *testing.T) {
	samples, err := filepath.Abs("../../../testdata")
	testenv.Must(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			if testing.Short() && filepath.Base(env.WorkDir) != "script-private" {
				env.T().Skip("it takes too long for -short")
			}
			env.Vars = append(env.Vars, "SAMPLES="+samples, "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test-key",
				"AWS_SECRET_ACCESS_KEY=test-secret", "AWS_ENDPOINT_URL=http://127.0.0.1:1")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"parquet": writeParquet, "field": checkField, "damage": damage, "nowhere": nowhere},
	})
}

func TestTheExampleBackendConforms(t *testing.T) {
	backendtest.Run(t, func(*testing.T) backend.VersioningBackend { return newMemory() })
}

// parquet FILE ROWS [EPSG] writes points.
func writeParquet(ts *testscript.TestScript, _ bool, args []string) {
	rows, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(fixture.Table{Rows: rows, CRS: strings.Join(args[2:], "")}.Write(ts.MkAbs(args[0])))
}

// damage PATTERN changes the first byte of the first file that matches.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	paths, _ := filepath.Glob(ts.MkAbs(args[0]))
	if len(paths) == 0 {
		ts.Fatalf("no file is named %s", args[0])
	}
	data := []byte(ts.ReadFile(paths[0]))
	data[0] ^= 0x55
	ts.Check(os.WriteFile(paths[0], data, 0o666))
}

// field FILE PATH JSON checks a value in a JSON file. Its path is split at '/'.
func checkField(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for key := range strings.SplitSeq(args[1], "/") {
		present := false
		if list, isList := value.([]any); isList {
			if i, err := strconv.Atoi(key); err == nil && i < len(list) {
				value, present = list[i], true
			}
		} else if object, isObject := value.(map[string]any); isObject {
			value, present = object[key]
		}
		if !present {
			ts.Fatalf("%s has no %s", args[0], args[1])
		}
	}
	got, err := json.Marshal(value)
	ts.Check(err)
	if string(got) != args[2] {
		ts.Fatalf("%s is %s, want %s", args[1], got, args[2])
	}
}

func run(args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	code = app.Run(context.Background(), append([]string{"portolan"}, args...), nil, &out, &errOut)
	return code, out.String(), errOut.String()
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	for _, line := range []string{
		"pubish", "publish", "list a b", "list --nope", "publish a -m", "publish a --bump huge", "publish a --bump patch --version 2.0.0",
		"prune a --keep 0", "prune a --keep x", "prune a --older-than soon", "config", "version", "version nope", "info a@", "completion csh",
	} {
		code, stdout, _ := run(append([]string{"--json"}, strings.Fields(line)...)...)
		var reply struct{ Errors []struct{ Type string } }
		if err := json.Unmarshal([]byte(stdout), &reply); err != nil || code != 2 || fmt.Sprint(reply.Errors) != "[{usage}]" {
			t.Errorf("%s: exit %d with %s", line, code, stdout)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(path ...string)
	visit = func(path ...string) {
		if code, help, _ := run(append(path, "--help")...); len(path) > 0 && (code != 0 || !strings.Contains(help, "Example:")) {
			t.Errorf("%v: exit %d with help %q", path, code, help)
		}
		if len(path) == 0 || (len(path) == 1 && (path[0] == "version" || path[0] == "config")) {
			_, names, _ := run(append(path, "--generate-bash-completion")...)
			for name := range strings.FieldsSeq(names) {
				visit(append(path, name)...)
			}
			if names == "" {
				t.Errorf("%v has no commands", path)
			}
		}
	}
	visit()
}
