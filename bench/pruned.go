package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/internal/base/limits"
)

// This file measures what is left of a long history once it is pruned.

const prunedVersions = 400

// leftAfterPrune compares a pruned catalog with one that only ever had the versions that prune keeps.
func (b *bench) leftAfterPrune() error {
	defer func(chosen string) { b.backend = chosen }(b.backend)
	for _, b.backend = range []string{"iceberg", "nessie"} {
		left, err := b.pruned(prunedVersions + limits.KeptVersions)
		if err != nil {
			return err
		}
		alone, err := b.pruned(limits.KeptVersions)
		if err != nil {
			return err
		}
		row := func(what string, left, alone uint64, target string) {
			b.report.add(fmt.Sprintf("%s after %d versions are pruned, on %s", what, prunedVersions, b.backend),
				humanize.Bytes(left), humanize.Bytes(alone)+" the kept alone", fmt.Sprintf("%.1fx", float64(left)/float64(alone)),
				target)
		}
		row("table metadata", left.table, alone.table, "at most 10x")
		row("all but data", left.all, alone.all, "at most 10x")
	}
	return nil
}

// metadataBytes has the sizes of a catalog's files other than data. all includes the database and STAC.
type metadataBytes struct{ table, all uint64 }

// pruned publishes so many versions, runs prune and gc with their defaults, and measures the catalog.
func (b *bench) pruned(versions int) (size metadataBytes, err error) {
	catalog := b.path(fmt.Sprint("pruned-", b.backend, versions))
	err = b.fill(catalog, versions, func(int) (backend.CollectionID, map[string]string, error) {
		file, err := b.smallFile("0000.parquet")
		return "parks", map[string]string{"0000.parquet": file}, err
	})
	if err != nil {
		return size, err
	}
	for _, command := range []string{"prune", "gc", "verify"} {
		if _, err := timeCommand(b.command(command, "--catalog", catalog)); err != nil {
			return size, err
		}
	}
	err = filepath.WalkDir(catalog, func(path string, entry fs.DirEntry, err error) error {
		inside := filepath.ToSlash(strings.TrimPrefix(path, catalog))
		if err != nil || entry.IsDir() || strings.Contains(inside, "/data/") {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size.all += uint64(info.Size())
		if strings.Contains(inside, "/warehouse/") {
			size.table += uint64(info.Size())
		}
		return nil
	})
	return size, err
}
