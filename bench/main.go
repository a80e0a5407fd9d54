// Command bench measures portolan beside baselines, and prints ratios from one run.
//
//	go run ./bench [-file buildings.parquet] [-large bigger.parquet] [-only PART]
//
// Run it from the repository's root. docs/speed.md explains each figure.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// bench is one run.
type bench struct {
	dir      string // The scratch files go here, on the disk that is measured.
	portolan string
	python   string // This Python has PyIceberg. It is empty if there is none.
	oldTool  string // This Python has portolan-cli. It is empty if there is none.
	file     string
	large    string
	rounds   int
	rows     int
	nights   int
	only     string
	backend  string // The large catalogs use this backend.
	made     int    // This counts the small files that have been made.
	report   report
}

func main() {
	b := new(bench)
	flag.StringVar(&b.file, "file", "", "the GeoParquet file to publish (default: make one)")
	flag.StringVar(&b.large, "large", "",
		`a larger file for the memory check (default: make one of ten times -rows; "none" skips it)`)
	flag.StringVar(&b.python, "python", "", "a Python that has PyIceberg (default: that of scripts/test, else python3)")
	flag.StringVar(&b.oldTool, "portolan-cli", "", "a `Python` that has portolan-cli[iceberg], to compare with it too")
	flag.IntVar(&b.rounds, "rounds", 5, "how often to repeat each measurement; the median counts")
	flag.IntVar(&b.rows, "rows", 2_000_000, "the rows of the file that is made")
	flag.IntVar(&b.nights, "nights", 30, "how many exports the part nights publishes")
	flag.StringVar(&b.only, "only", "",
		"measure just one `part`: publish, convert, workbook, review, nights, scale, age, assets, pruned, graph, serve, "+
			"bucket, nessie or sources")
	flag.StringVar(&b.backend, "backend", "iceberg", "the backend of the part scale: iceberg or nessie")
	parent := flag.String("dir", "", "where to put scratch files (default: the temporary folder)")
	flag.Parse()
	if flag.NArg() == 1 {
		b.file = flag.Arg(0)
	}
	if err := b.run(*parent); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(parent string) (err error) {
	dir, err := os.MkdirTemp(parent, "portolan-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	b.dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	parts := map[string][]func() error{
		"publish": {
			b.build, b.prepare, b.firstPublish, b.againstPythonTool, b.largePublish,
			b.history, b.verify, b.pull, b.smallUpload,
		},
		"convert":  {b.build, b.prepare, b.optimize, b.conversions},
		"workbook": {b.build, b.prepare, b.workbook},
		"review":   {b.build, b.prepare, b.keyedDiff, b.pullArea},
		"nights":   {b.build, b.nightly, b.incrementalPublish},
		"scale":    {b.build, b.longHistory, b.manyCollections},
		"pruned":   {b.build, b.leftAfterPrune},
		"age":      {b.build, b.bytesSent, b.idleSync},
		"assets":   {b.build, b.manyAssets},
		"graph":    {b.graphAtScale},
		"serve":    {b.build, b.serverUnderLoad},
		"sources":  {b.build, b.sources},       // It needs servers, and so runs only when it is named.
		"nessie":   {b.build, b.againstNessie}, // So does this.
		"bucket":   {b.build, b.graphOnBucket}, // And this.
	}
	for name := range strings.FieldsSeq("publish convert workbook review nights scale age assets pruned graph serve") {
		parts[""] = append(parts[""], parts[name]...)
	}
	if parts[b.only] == nil {
		return fmt.Errorf("there is no part %q", b.only)
	}
	fmt.Printf("%s/%s, %d cores; medians of %d rounds\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.rounds)
	for _, measure := range parts[b.only] {
		if err := measure(); err != nil {
			return err
		}
	}
	return b.report.print(os.Stdout)
}

func (b *bench) build() error {
	b.portolan = b.path("portolan")
	build := exec.Command("go", "build", "-o", b.portolan, "portolan/cmd/portolan")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := timeCommand(build)
	return err
}

func (b *bench) prepare() error {
	b.findPython()
	for _, made := range []struct {
		path *string
		name string
		rows int
	}{{&b.file, "buildings.parquet", b.rows}, {&b.large, "large.parquet", 10 * b.rows}} {
		if *made.path == "" {
			*made.path = b.path(made.name)
			fmt.Fprintf(os.Stderr, "making %d buildings\n", made.rows)
			if err := makeBuildings(*made.path, made.rows); err != nil {
				return err
			}
		}
	}
	info, err := os.Stat(b.file)
	if err == nil {
		fmt.Printf("%s: %d MB\n", filepath.Base(b.file), info.Size()/1e6)
	}
	return err
}

func (b *bench) findPython() {
	cache, _ := os.UserCacheDir()
	for _, python := range []string{b.python, filepath.Join(cache, "portolan-tests/venv/bin/python"), "python3"} {
		if python != "" && exec.Command(python, "-c", "import pyiceberg.catalog.sql, pyarrow").Run() == nil {
			b.python = python
			return
		}
	}
	b.python = ""
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// fresh returns an empty folder of that name.
func (b *bench) fresh(name string) (string, error) {
	return b.path(name), errors.Join(os.RemoveAll(b.path(name)), os.Mkdir(b.path(name), 0o777))
}

func (b *bench) command(args ...string) *exec.Cmd { return exec.Command(b.portolan, args...) }
