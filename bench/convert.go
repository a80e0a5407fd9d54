package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed baselines.py
var baselines string

var errNoPython = errors.New(
	"the baselines need Python with GeoPandas and DuckDB; run scripts/test once, or give -python")

// baseline returns a run of one of the functions in baselines.py.
func (b *bench) baseline(args ...string) func() (cost, error) {
	return func() (cost, error) {
		if b.python == "" {
			return cost{}, errNoPython
		}
		c, err := timeCommand(exec.Command(b.python, append([]string{"-c", baselines}, args...)...))
		// Its unsynced writes would slow the next run.
		return c, errors.Join(err, os.RemoveAll(b.path("out.parquet")))
	}
}

func (b *bench) optimize() error {
	baseline := b.baseline("optimize", b.file, b.path("out.parquet"))
	costs, err := compare(b.rounds, b.publishNew(b.file, "--optimize"), baseline)
	if err != nil {
		return err
	}
	b.report.ratio("--optimize", costs[0], costs[1], "GeoPandas ("+megabytes(costs[1])+")", "at most 0.17x")
	b.report.add("--optimize, peak memory", megabytes(costs[0]), "", "", "at most 600 MB")
	if b.large == "none" {
		return nil
	}
	c, err := b.publishNew(b.large, "--optimize")()
	b.report.add("--optimize, the large file", seconds(c)+", "+megabytes(c), "", "", "at most 1,000 MB")
	return err
}

func (b *bench) conversions() error {
	files := []string{b.path("buildings.geojson"), b.path("buildings.shp"), b.path("buildings.gpkg")}
	if _, err := b.baseline(append([]string{"export", b.file}, files...)...)(); err != nil {
		return err
	}
	for _, file := range files {
		costs, err := compare(b.rounds, b.publishNew(file), b.baseline("convert", file, b.path("out.parquet")))
		if err != nil {
			return err
		}
		what := fmt.Sprintf("publish %s (%s)", filepath.Ext(file), megabytes(costs[0]))
		b.report.ratio(what, costs[0], costs[1], "pyogrio and GeoPandas ("+megabytes(costs[1])+")", "below 1x")
	}
	return nil
}

func (b *bench) workbook() error {
	file := b.path("buildings.xlsx")
	if _, err := b.baseline("export_workbook", b.file, file)(); err != nil {
		return err
	}
	costs, err := compare(b.rounds, b.publishNew(file), b.baseline("convert_workbook", file, b.path("out.parquet")))
	if err != nil {
		return err
	}
	b.report.ratio("publish .xlsx", costs[0], costs[1], "GeoPandas ("+megabytes(costs[1])+")", "below 1x")
	b.report.ratio("publish .xlsx, CPU time", cost{time: costs[0].cpu}, cost{time: costs[1].cpu}, "GeoPandas", "")
	b.report.add("publish .xlsx, peak memory", megabytes(costs[0]), "", "", "at most 1,000 MB")
	return nil
}
