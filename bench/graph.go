package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/branches"
	"portolan/internal/repo/clients"
	"portolan/internal/repo/team"
)

// population is a catalog with as many commits as tables.
type population struct {
	*repo.Repo
	ctx  context.Context
	size int
	made atomic.Int64
}

func tableKey(i int) graph.Key { return graph.KeyOf(fmt.Sprintf("table-%06d", i)) }

func metadataOf(key graph.Key, n int64) string {
	return fmt.Sprintf("%s/metadata/%05d-7c9e6679-7425-40de-944b-e07fc1f90ae7.metadata.json", key, n)
}

func populate(dir string, size int) (*population, error) {
	fmt.Fprintf(os.Stderr, "making %d commits\n", size)
	p := &population{ctx: context.Background(), size: size}
	var err error
	p.Repo, err = openRepo(p.ctx, dir)
	if err != nil {
		return nil, err
	}
	const together = 500 // One sync for each commit would only make this slow.
	for order := range slices.Chunk(rand.Perm(size), together) {
		err := p.Graph.Update(p.ctx, func(tx *graph.Tx) error {
			for _, i := range order {
				table := &graph.Content{Type: graph.Table, ID: uuid.NewString(), Metadata: metadataOf(tableKey(i), 0)}
				draft := graph.Draft{Changes: []graph.Change{{Key: tableKey(i), To: table}}}
				if _, err := tx.Append(p.ctx, backend.DefaultBranch, draft); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

// reopened calls do with the catalog as a new process has it.
func (p *population) reopened(do func(*population) error) error {
	opened, err := openRepo(p.ctx, p.Main.Config.Root)
	if err != nil {
		return err
	}
	fresh := &population{Repo: opened, ctx: p.ctx}
	fresh.made.Store(p.made.Add(1))
	return errors.Join(do(fresh), fresh.Close())
}

func (p *population) lookup(branch string, key graph.Key) (graph.Ref, *graph.Content, error) {
	head, err := p.Graph.Resolve(p.ctx, branch)
	if err != nil {
		return head, nil, err
	}
	c, err := p.Graph.Get(p.ctx, head.Hash, key)
	if err == nil && c == nil {
		err = fmt.Errorf("%s is lost", key)
	}
	return head, c, err
}

func (p *population) update(branch string, key graph.Key) error {
	head, c, err := p.lookup(branch, key)
	if err != nil {
		return err
	}
	c.Metadata = metadataOf(key, p.made.Add(1))
	put := []graph.Operation{{Action: graph.Put, Key: key, Content: c}}
	_, _, err = clients.Commit(p.ctx, p.Repo, clients.Request{Branch: branch, Seen: head.Hash, Operations: put})
	return err
}

func (p *population) anyKey() graph.Key { return tableKey(rand.IntN(p.size)) }

func (p *population) branch() (graph.Ref, error) {
	head, err := p.Graph.Resolve(p.ctx, backend.DefaultBranch)
	if err != nil {
		return head, err
	}
	return branches.Create(p.ctx, p.Repo, backend.Branch, fmt.Sprint("branch-", p.made.Add(1)), head)
}

func timed(do func() error) (cost, error) {
	start := time.Now()
	err := do()
	return cost{time: time.Since(start)}, err
}

var graphOperations = []struct {
	name  string
	times int
	run   func(*population) (cost, error)
}{
	{"opening and one lookup", 60, func(p *population) (cost, error) {
		lookup := func(fresh *population) error {
			_, _, err := fresh.lookup(backend.DefaultBranch, p.anyKey())
			return err
		}
		return timed(func() error { return p.reopened(lookup) })
	}},
	{"lookup while open", 10_000, func(p *population) (cost, error) {
		return timed(func() error { _, _, err := p.lookup(backend.DefaultBranch, p.anyKey()); return err })
	}},
	{"commit", 60, func(p *population) (cost, error) {
		return timed(func() error { return p.update(backend.DefaultBranch, p.anyKey()) })
	}},
	{"branch creation", 60, func(p *population) (cost, error) {
		return timed(func() error { _, err := p.branch(); return err })
	}},
	{"one-table merge", 60, func(p *population) (cost, error) {
		source, err := p.branch()
		if err != nil {
			return cost{}, err
		}
		table := rand.IntN(p.size)
		if err := p.update(source.Name, tableKey(table)); err != nil {
			return cost{}, err
		}
		if err := p.update(backend.DefaultBranch, tableKey((table+p.size/2)%p.size)); err != nil {
			return cost{}, err
		}
		return timed(func() error {
			source, err := p.Graph.Resolve(p.ctx, source.Name)
			if err == nil {
				_, err = branches.Merge(p.ctx, p.Repo, branches.Request{Into: backend.DefaultBranch, Source: source})
			}
			return err
		})
	}},
}

// graphAtScale compares operations on a large commit graph with those on a small one.
func (b *bench) graphAtScale() (err error) {
	small, err := populate(b.path("graph-small"), 1_000)
	if err != nil {
		return err
	}
	large, err := populate(b.path("graph-large"), 100_000)
	if err != nil {
		return errors.Join(err, small.Close())
	}
	defer func() { err = errors.Join(err, small.Close(), large.Close()) }()
	for _, op := range graphOperations {
		costs, err := compare(op.times*b.rounds,
			func() (cost, error) { return op.run(large) },
			func() (cost, error) { return op.run(small) })
		if err != nil {
			return err
		}
		b.report.ratio(op.name+" at 100,000 tables and commits", costs[0], costs[1], "at 1,000", "at most 2x")
	}
	return b.eightWriters(small)
}

const writingTime = 5 * time.Second

func (b *bench) eightWriters(p *population) error {
	var commits atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for i := range 8 {
		group.Go(func() error {
			for time.Since(start) < writingTime {
				if err := p.update(backend.DefaultBranch, tableKey(i*100)); err != nil {
					return err
				}
				commits.Add(1)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rate := float64(commits.Load()) / time.Since(start).Seconds()
	return b.reportCommits("durable commits, eight writers", rate, "aim for 1,000/s")
}

// reportCommits puts a rate of commits beside the rate at which the disk syncs.
func (b *bench) reportCommits(what string, rate float64, target string) error {
	f, err := os.Create(b.path("syncs"))
	if err != nil {
		return err
	}
	defer f.Close()
	count, start := 0, time.Now()
	for ; time.Since(start) < time.Second; count++ {
		if _, err := f.Write(make([]byte, 4096)); err != nil {
			return err
		}
		if err := f.Sync(); err != nil {
			return err
		}
	}
	syncs := float64(count) / time.Since(start).Seconds()
	baseline := fmt.Sprintf("%.0f/s to append 4 KB and sync", syncs)
	b.report.add(what, fmt.Sprintf("%.0f/s", rate), baseline, fmt.Sprintf("%.2fx", rate/syncs), target)
	return nil
}

func openRepo(ctx context.Context, dir string) (*repo.Repo, error) {
	settings, err := config.Load(dir, nil)
	if err != nil {
		return nil, err
	}
	member, err := team.Open(ctx, settings, backend.Options{})
	if err != nil {
		return nil, err
	}
	return member.Repo, nil
}
