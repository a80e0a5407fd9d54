package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"portolan/backend"
)

// This file measures what must grow no faster than an old or a wide catalog does.

// idleSync times a sync that has nothing to do. It compares CPU time, since a sync also waits for locks and files.
func (b *bench) idleSync() error {
	catalog, filled := b.path("idle"), 0
	var first cost
	for _, count := range []int{75, 150, 300, 600} {
		err := b.fill(catalog, count-filled, func(i int) (backend.CollectionID, map[string]string, error) {
			file, err := b.smallFile("0000.parquet")
			return backend.CollectionID(fmt.Sprint("c", filled+i)), map[string]string{"0000.parquet": file}, err
		})
		if err != nil {
			return err
		}
		sync := b.withRemote(catalog, "sync")
		if _, err := sync(); err != nil {
			return err
		}
		costs, err := compare(b.rounds, cpuOf(sync), cpuOf(b.withRemote(catalog, "list")))
		if err != nil {
			return err
		}
		what := fmt.Sprintf("idle sync of %d collections, CPU", count)
		if filled == 0 {
			first = costs[0]
		} else {
			b.report.ratio(what, costs[0], first, "for 75", fmt.Sprintf("at most %dx", count/75))
		}
		if count == 600 {
			b.report.ratio(what, costs[0], costs[1], "list", "at most 20x")
		}
		filled = count
	}
	return nil
}

// withRemote returns a command on a catalog that has a remote only for that command, and so is filled quickly.
func (b *bench) withRemote(catalog string, args ...string) func() (cost, error) {
	return func() (cost, error) {
		command := b.command(append(args, "--catalog", catalog)...)
		command.Env = append(os.Environ(),
			"PORTOLAN_REMOTE="+catalog+"-site", "PORTOLAN_PUBLIC_URL=https://data.example.org")
		return timeCommand(command)
	}
}

func cpuOf(run func() (cost, error)) func() (cost, error) {
	return func() (cost, error) {
		c, err := run()
		c.time = c.cpu
		return c, err
	}
}

// claimBytes is an allowance for the claims that a small upload writes and then deletes, which no listing shows.
const claimBytes = 1000

// bytesSent adds up the files that one small publish writes on the remote. It takes the largest of eight
// in a row, because some of them also write a piece of the tracker.
func (b *bench) bytesSent() error {
	const versions = 400
	catalog := b.path("aged")
	err := b.fill(catalog, versions, func(int) (backend.CollectionID, map[string]string, error) {
		file, err := b.smallFile("0000.parquet")
		return "parks", map[string]string{"0000.parquet": file}, err
	})
	if err != nil {
		return err
	}
	if _, err := b.withRemote(catalog, "sync")(); err != nil {
		return err
	}
	var most uint64
	for range 8 {
		sent, err := b.sentByPublish(catalog)
		if err != nil {
			return err
		}
		most = max(most, sent)
	}
	b.report.add(fmt.Sprintf("sent by a small publish at %d versions", versions), humanize.Comma(int64(most))+" B",
		"1.35 MB", fmt.Sprintf("%.3fx", float64(most)/1.35e6), "at most 0.5x")
	return nil
}

func (b *bench) sentByPublish(catalog string) (uint64, error) {
	before, err := modificationTimes(catalog + "-site")
	if err != nil {
		return 0, err
	}
	file, err := b.smallFile("0000.parquet")
	if err != nil {
		return 0, err
	}
	if _, err := b.withRemote(catalog, "publish", "parks", file)(); err != nil {
		return 0, err
	}
	sent, err := bytesWrittenSince(catalog+"-site", before)
	return sent + claimBytes, err
}

func bytesWrittenSince(dir string, before map[string]time.Time) (total uint64, _ error) {
	after, err := modificationTimes(dir)
	if err != nil {
		return 0, err
	}
	for path, modified := range after {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		if !modified.Equal(before[path]) {
			total += uint64(info.Size())
		}
	}
	return total, nil
}

// manyAssets publishes 5,000 small files, with no remote and with one. The program that the variable
// BENCH_EARLIER names does so too.
func (b *bench) manyAssets() error {
	for folder, count := range map[string]int{"500": 500, "5000": 5000} {
		for i := range count {
			if _, err := b.smallFile(fmt.Sprintf("%s/%04d.parquet", folder, i)); err != nil {
				return err
			}
		}
	}
	for _, what := range []string{"publish", "publish and upload"} {
		uploads := what != "publish"
		runs := []func() (cost, error){
			b.publishFolder(b.portolan, "5000", uploads), b.publishFolder(b.portolan, "500", uploads),
		}
		earlier := os.Getenv("BENCH_EARLIER")
		if earlier != "" {
			runs = append(runs, b.publishFolder(earlier, "5000", uploads))
		}
		costs, err := compare(b.rounds, runs...)
		if err != nil {
			return err
		}
		b.report.ratio(what+" 5,000 small assets", costs[0], costs[1], "for 500", "at most 10x")
		if earlier != "" {
			b.report.ratio(what+" 5,000 small assets", costs[0], costs[2], "the earlier program", "at most 0.5x")
		}
	}
	return nil
}

func (b *bench) publishFolder(program, folder string, uploads bool) func() (cost, error) {
	return func() (cost, error) {
		dir, err := b.fresh("assets")
		if err != nil {
			return cost{}, err
		}
		catalog := filepath.Join(dir, "catalog")
		start := exec.Command(program, "init", catalog, "--backend", b.backend)
		if uploads {
			start.Args = append(start.Args, "--remote", filepath.Join(dir, "site"))
		}
		if _, err := timeCommand(start); err != nil {
			return cost{}, err
		}
		return timeCommand(exec.Command(program, "publish", "--catalog", catalog, "tiles", b.path("small/"+folder)))
	}
}
