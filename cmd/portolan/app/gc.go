package app

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
)

func gcCommand() *command {
	return &command{
		name: "gc", summary: "Delete the files that prunes, deleted branches and failed writes have left",
		details: "It never deletes a version that a branch or a tag has, and it can run beside a publish.\n" +
			"Afterwards a deleted branch cannot be made again from its hash.\n" +
			"It leaves engines' own tables alone, unless the setting retention says how much of their history to keep.",
		example: "portolan gc --dry-run\nportolan gc --older-than 1h\nportolan config set retention '30d, etl/*=3'",
		flags: []cli.Flag{
			stringFlag("older-than", "spare files younger than `AGE`, which an engine may be about to commit (default: 24h)"),
			dryRunFlag(),
		},
		run: runGC,
	}
}

func runGC(s *session) (result, error) {
	age, err := s.olderThan()
	if err != nil {
		return result{}, err
	}
	opts := backend.CollectOptions{OlderThan: age, DryRun: s.flags.Bool("dry-run")}
	collector, err := opened[backend.Collector](s)
	if err != nil {
		return result{}, err
	}
	r, err := collector.CollectGarbage(s.ctx, opts)
	data := struct {
		Files      int   `json:"files"`
		BytesFreed int64 `json:"bytes_freed"`
		Spared     int   `json:"spared"`
		DryRun     bool  `json:"dry_run"`

		Expired []backend.ExpiredTable `json:"expired"`
	}{r.Files, r.BytesFreed, r.Spared, opts.DryRun, orEmpty(r.Expired)}
	if r.Spared > 0 {
		s.printer.Warn(fmt.Sprintf("%s that nothing needs may still be being written; "+
			"a later gc frees them", words.Count(r.Spared, "young file")))
	}
	return result{data, func(p *output.Printer) {
		for _, t := range r.Expired {
			if t.Dropped {
				p.Linef("%s %s, which was dropped.", tense(opts.DryRun, "Freed", "Would free"), t.Name)
			} else {
				p.Linef("%s %s of %s.", tense(opts.DryRun, "Expired", "Would expire"), words.Count(t.Snapshots, "snapshot"), t.Name)
			}
		}
		if r.Files > 0 {
			p.Linef("%s %s, freeing %s.", tense(opts.DryRun, "Deleted", "Would delete"),
				words.Count(r.Files, "file"), humanize.Bytes(uint64(r.BytesFreed)))
		} else if err == nil {
			p.Linef("There is nothing to delete.")
		}
	}}, err
}
