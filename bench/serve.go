package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"portolan/internal/graph"
)

const (
	clientCount = 16
	loadTime    = 30 * time.Second
)

// running is a "portolan serve" on loopback.
type running struct {
	*exec.Cmd
	Nessie, Warehouse string

	token  string
	client *http.Client
	peak   func() int64
}

func (b *bench) startServer(dir string, flags ...string) (*running, error) {
	args := append([]string{"serve", "--catalog", dir, "--listen", "127.0.0.1:0", "--json"}, flags...)
	s := &running{Cmd: b.command(args...)}
	s.Env = append(os.Environ(), "GOGC=") // The server chooses its own.
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clientCount}}
	out, err := s.StdoutPipe()
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		return nil, err
	}
	s.peak = watchMemory(s.Process.Pid)
	if err := json.NewDecoder(out).Decode(&struct{ Data *running }{s}); err != nil || s.Nessie == "" {
		s.kill()
		return nil, errors.Join(errors.New("the server did not start"), err)
	}
	return s, nil
}

func (s *running) kill() {
	_ = s.Process.Kill() // It may have ended.
	_ = s.Wait()
}

func (s *running) call(method, path string, body, reply any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, s.Nessie+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, data)
	}
	return json.Unmarshal(data, reply)
}

// writer is a client with a table of its own, whose snapshot counts its commits.
type writer struct {
	table, id, seen string
	acknowledged    []string
	waits           []time.Duration
	err             error
}

func (w *writer) commit(s *running) error {
	content := map[string]any{
		"type": "ICEBERG_TABLE", "snapshotId": len(w.acknowledged) + 1, "schemaId": 0, "specId": 0, "sortOrderId": 0,
		"metadataLocation": s.Warehouse + "/" + metadataOf(graph.Key(w.table), int64(len(w.acknowledged))),
	}
	if w.id != "" {
		content["id"] = w.id
	}
	body := map[string]any{"commitMeta": map[string]any{"message": "load"}, "operations": []any{
		map[string]any{"type": "PUT", "key": map[string]any{"elements": []string{w.table}}, "content": content},
	}}
	var reply struct {
		TargetBranch  struct{ Hash string }
		AddedContents []struct{ ContentID string }
	}
	start := time.Now()
	if err := s.call(http.MethodPost, "/trees/main@"+w.seen+"/history/commit", body, &reply); err != nil {
		return err
	}
	w.seen = reply.TargetBranch.Hash
	w.waits = append(w.waits, time.Since(start))
	w.acknowledged = append(w.acknowledged, w.seen)
	for _, added := range reply.AddedContents {
		w.id = added.ContentID
	}
	return nil
}

// serverUnderLoad commits through Nessie's API, kills the server while it is busy, and
// looks for every acknowledged commit in the history of a new one.
func (b *bench) serverUnderLoad() error {
	dir := b.path("served")
	if _, err := timeCommand(b.command("init", dir, "--backend", "nessie")); err != nil {
		return err
	}
	s, err := b.startServer(dir)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "committing for %v\n", loadTime)
	writers := make([]writer, clientCount)
	var group sync.WaitGroup
	var killed atomic.Bool
	for i := range writers {
		w := &writers[i]
		w.table, w.seen = fmt.Sprint("table-", i), string(graph.Origin)
		group.Go(func() {
			for w.err == nil {
				w.err = w.commit(s)
			}
			if killed.Load() {
				w.err = nil
			}
		})
	}
	time.Sleep(loadTime)
	killed.Store(true)
	s.kill()
	group.Wait()
	stored, err := b.storedCommits(dir)
	if err != nil {
		return err
	}
	return b.reportLoad(writers, stored, cost{peak: s.peak()})
}

func (b *bench) storedCommits(dir string) (map[string]bool, error) {
	s, err := b.startServer(dir)
	if err != nil {
		return nil, err
	}
	defer s.kill()
	stored := map[string]bool{}
	for token, more := "", true; more; {
		var page struct {
			LogEntries []struct{ CommitMeta struct{ Hash string } }
			HasMore    bool
			Token      string
		}
		if err := s.call(http.MethodGet, "/trees/main/history?page-token="+token, nil, &page); err != nil {
			return nil, err
		}
		for _, entry := range page.LogEntries {
			stored[entry.CommitMeta.Hash] = true
		}
		token, more = page.Token, page.HasMore
	}
	return stored, nil
}

func (b *bench) reportLoad(writers []writer, stored map[string]bool, memory cost) error {
	var waits []time.Duration
	lost := 0
	for _, w := range writers {
		if w.err != nil {
			return fmt.Errorf("a commit to %s failed: %w", w.table, w.err)
		}
		waits = append(waits, w.waits...)
		lost += len(slices.DeleteFunc(w.acknowledged, func(hash string) bool { return stored[hash] }))
	}
	if lost > 0 || len(waits) == 0 {
		return fmt.Errorf("%d of %d acknowledged commits were lost", lost, len(waits))
	}
	slices.Sort(waits)
	rate := float64(len(waits)) / loadTime.Seconds()
	err := b.reportCommits(fmt.Sprintf("commits through API v2, %d clients", clientCount), rate, "aim for 500/s")
	b.report.add("  lost after kill -9", fmt.Sprintf("%d of %d", lost, len(waits)), "", "", "none")
	b.report.add("  99th percentile", seconds(cost{time: waits[len(waits)*99/100]}), "", "", "")
	b.report.add("  the server's peak memory", megabytes(memory), "", "", "aim for 200 MB")
	return err
}
