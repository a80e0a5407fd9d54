package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"portolan/backend"
	_ "portolan/backend/iceberg"
	_ "portolan/backend/nessie"
	"portolan/internal/test/fixture"
)

// This file measures what must not grow with the catalog.

const many = 1000

// publication returns the collection and the assets of the version with a given index.
type publication func(i int) (backend.CollectionID, map[string]string, error)

// fill publishes through the library, which spares a start-up for each of a thousand versions.
func (b *bench) fill(catalog string, count int, next publication) error {
	ctx := context.Background()
	if _, missing := os.Stat(catalog); missing != nil {
		if _, err := timeCommand(b.command("init", catalog, "--backend", b.backend)); err != nil {
			return err
		}
	}
	opened, err := backend.Open(ctx, b.backend, backend.Options{Dir: catalog})
	if err != nil {
		return err
	}
	defer backend.Close(opened)
	for i := range count {
		id, assets, err := next(i)
		if err == nil {
			_, err = opened.Publish(ctx, id, backend.PublishOptions{Assets: assets})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// smallFile writes a file that is like no earlier one.
func (b *bench) smallFile(name string) (string, error) {
	b.made++
	path := b.path("small/" + name)
	return path, fixture.Table{Rows: 20, FirstID: 20 * b.made}.Write(path)
}

func (b *bench) publishSmall(catalog, collection string) func() (cost, error) {
	return func() (cost, error) {
		file, err := b.smallFile("0000.parquet")
		if err != nil {
			return cost{}, err
		}
		return timeCommand(b.command("publish", "--catalog", catalog, collection, file))
	}
}

func (b *bench) longHistory() error {
	young, old := b.path("young"), b.path("old")
	for catalog, versions := range map[string]int{young: 2, old: many} {
		err := b.fill(catalog, versions, func(i int) (_ backend.CollectionID, assets map[string]string, err error) {
			assets = map[string]string{}
			for n := range many {
				name := fmt.Sprintf("%04d.parquet", n)
				if err == nil && (i == 0 || n == i) {
					assets[name], err = b.smallFile(name)
				}
			}
			return "tiles", assets, err
		})
		if err != nil {
			return err
		}
	}
	turn := 0
	runs := map[string]func(catalog string) func() (cost, error){
		"publish one small asset": func(catalog string) func() (cost, error) { return b.publishSmall(catalog, "tiles") },
		"list": func(catalog string) func() (cost, error) {
			return func() (cost, error) { return timeCommand(b.command("list", "--catalog", catalog, "tiles")) }
		},
		"rollback": func(catalog string) func() (cost, error) {
			newest := map[string]int{young: 1, old: many - 1}[catalog]
			return func() (cost, error) {
				turn++
				return timeCommand(b.command("rollback", "--catalog", catalog, "tiles", fmt.Sprintf("1.%d.0", newest-(turn+1)/2%2)))
			}
		},
	}
	for _, what := range []string{"list", "rollback", "publish one small asset"} {
		costs, err := compare(b.rounds, runs[what](old), runs[what](young))
		if err != nil {
			return err
		}
		b.report.ratio(what+", 1,000 versions of 1,000 assets", costs[0], costs[1], "at the start", "at most 5x")
	}
	return b.farRollback(old)
}

// farRollback withdraws nearly every version of a long history, and reinstates them.
func (b *bench) farRollback(catalog string) error {
	to := func(minor int) func() (cost, error) {
		number := fmt.Sprintf("1.%d.0", minor)
		return func() (cost, error) { return timeCommand(b.command("rollback", "--catalog", catalog, "tiles", number)) }
	}
	costs, err := compare(b.rounds, to(0), to(many-1), to(many-2))
	if err != nil {
		return err
	}
	b.report.ratio("rollback that withdraws 1,000 such versions", costs[0], costs[2], "by one", "at most 5x")
	b.report.ratio("rollback that reinstates them", costs[1], costs[2], "by one", "at most 5x")
	return nil
}

func (b *bench) manyCollections() error {
	one, wide := b.path("one"), b.path("wide")
	for catalog, count := range map[string]int{one: 1, wide: many} {
		err := b.fill(catalog, count, func(i int) (backend.CollectionID, map[string]string, error) {
			file, err := b.smallFile("0000.parquet")
			return backend.CollectionID(fmt.Sprint("c", i)), map[string]string{"0000.parquet": file}, err
		})
		if err != nil {
			return err
		}
	}
	measure := func(what string) error {
		costs, err := compare(b.rounds, b.publishSmall(wide, "c0"), b.publishSmall(one, "c0"))
		if err == nil {
			b.report.ratio(what+" one of 1,000 collections", costs[0], costs[1], "with one", "at most 2x")
		}
		return err
	}
	if err := measure("publish to"); err != nil {
		return err
	}
	for _, catalog := range []string{one, wide} {
		for _, line := range [][]string{
			{"config", "set", "remote", catalog + "-site"}, {"config", "set", "public_url", "https://data.example.org"},
			{"sync"},
		} {
			if _, err := timeCommand(b.command(append(line, "--catalog", catalog)...)); err != nil {
				return err
			}
		}
	}
	return measure("publish and upload")
}

func (b *bench) verify() error {
	if _, err := b.publishNew(b.file)(); err != nil {
		return err
	}
	files, _ := filepath.Glob(b.path("catalog/.portolan/warehouse/portolake/buildings/data/*"))
	costs, err := compare(b.rounds,
		func() (cost, error) { return timeCommand(b.command("verify", "--catalog", b.path("catalog"))) },
		func() (cost, error) { return timeCommand(exec.Command("sha256sum", files...)) })
	if err == nil {
		b.report.ratio("verify", costs[0], costs[1], "sha256sum", "at most 1.5x")
	}
	return err
}
