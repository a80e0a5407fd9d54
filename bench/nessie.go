package main

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // It registers the driver for PostgreSQL.
)

// contender is a server of Nessie's API, with a client for each table.
type contender struct {
	*running
	pid     int
	writers []writer
}

// againstNessie commits to a real Nessie and to "portolan serve", which share one PostgreSQL server.
// Only Portolan has to check a token.
func (b *bench) againstNessie() (err error) {
	pid, _ := strconv.Atoi(os.Getenv("TEST_NESSIE_PID"))
	if pid == 0 || os.Getenv("TEST_POSTGRES_URI") == "" {
		return errors.New("this part needs PostgreSQL and Nessie; docs/speed.md has the command")
	}
	uri, drop, err := newDatabase(os.Getenv("TEST_POSTGRES_URI"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, drop()) }()
	s, err := b.serverWithTokens(uri)
	if err != nil {
		return err
	}
	defer s.kill()
	peer := &running{Nessie: os.Getenv("TEST_NESSIE_URI"), Warehouse: s.Warehouse, client: s.client}
	ours, theirs := &contender{running: s, pid: s.Process.Pid}, &contender{running: peer, pid: pid}
	for _, c := range []*contender{ours, theirs} {
		if err := c.addWriters(8); err != nil {
			return err
		}
	}
	// Java compiles as it runs, so it gets the time to reach its speed.
	if _, err := theirs.commitFor(8, time.Duration(b.rounds)*2*roundTime); err != nil {
		return err
	}
	if err := b.compareCommits(ours, theirs, 1, "at least 5x"); err != nil {
		return err
	}
	if err := b.compareCommits(ours, theirs, 8, "at least 10x"); err != nil {
		return err
	}
	mine, other := cost{peak: peakMemory(ours.pid)}, cost{peak: peakMemory(pid)}
	ratio := fmt.Sprintf("%.2fx", float64(mine.peak)/float64(other.peak))
	b.report.add("the server's peak memory", megabytes(mine), megabytes(other)+" Nessie", ratio, "at most 0.33x")
	return nil
}

const roundTime = 3 * time.Second

func newDatabase(server string) (uri string, drop func() error, err error) {
	address, err := url.Parse(server)
	if err != nil {
		return "", nil, err
	}
	db, err := sql.Open("pgx", server)
	if err != nil {
		return "", nil, err
	}
	name := "bench_" + strings.ToLower(rand.Text())
	if _, err := db.Exec("CREATE DATABASE " + name); err != nil {
		return "", nil, errors.Join(err, db.Close())
	}
	address.Path = "/" + name
	return address.String(), func() error {
		_, err := db.Exec("DROP DATABASE " + name + " WITH (FORCE)")
		return errors.Join(err, db.Close())
	}, nil
}

func (b *bench) serverWithTokens(uri string) (*running, error) {
	dir, token := b.path("team"), rand.Text()
	for _, args := range [][]string{
		{"init", dir, "--backend", "nessie"},
		{"config", "set", "iceberg.warehouse", b.path("warehouse"), "--catalog", dir},
		{"config", "set", "iceberg.uri", uri, "--catalog", dir},
	} {
		if _, err := timeCommand(b.command(args...)); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(b.path("tokens"), []byte("write "+token+" name=bench refs=main\n"), 0o600); err != nil {
		return nil, err
	}
	s, err := b.startServer(dir, "--token-file", b.path("tokens"))
	if err != nil {
		return nil, err
	}
	s.token = token
	s.peak() // Watching would take time from the clients, and the kernel keeps the peak.
	return s, nil
}

func (c *contender) addWriters(count int) error {
	var main struct{ Reference struct{ Hash string } }
	if err := c.call(http.MethodGet, "/trees/main", nil, &main); err != nil {
		return err
	}
	for range count {
		c.writers = append(c.writers, writer{table: "table-" + rand.Text(), seen: main.Reference.Hash})
	}
	return nil
}

// commitFor has some clients commit to main, each to its own table, and returns their commits a second.
func (c *contender) commitFor(clients int, length time.Duration) (float64, error) {
	var group sync.WaitGroup
	counts, start := make([]int, clients), time.Now()
	for i := range clients {
		group.Go(func() {
			for w := &c.writers[i]; w.err == nil && time.Since(start) < length; counts[i]++ {
				w.err = w.commit(c.running)
			}
		})
	}
	group.Wait()
	total := 0
	for i, count := range counts {
		if err := c.writers[i].err; err != nil {
			return 0, fmt.Errorf("%s: %w", c.Nessie, err)
		}
		total += count
	}
	return float64(total) / time.Since(start).Seconds(), nil
}

func (b *bench) compareCommits(ours, theirs *contender, clients int, target string) error {
	var rates [2][]float64
	for range b.rounds {
		for i, c := range []*contender{ours, theirs} {
			rate, err := c.commitFor(clients, roundTime)
			if err != nil {
				return err
			}
			rates[i] = append(rates[i], rate)
		}
	}
	slices.Sort(rates[0])
	slices.Sort(rates[1])
	mine, other := rates[0][b.rounds/2], rates[1][b.rounds/2]
	b.report.add(fmt.Sprintf("commits on PostgreSQL, %d at a time", clients), fmt.Sprintf("%.0f/s", mine),
		fmt.Sprintf("%.0f/s Nessie", other), fmt.Sprintf("%.1fx", mine/other), target)
	return nil
}
