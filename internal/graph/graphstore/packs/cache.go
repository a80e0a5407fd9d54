package packs

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/graph/graphstore"
)

// cache is a folder of expanded packs, or empty for none. Any process may add or delete
// a file at any time, and none is synced: what is missing or damaged is fetched again.
type cache string

func (c cache) path(name string) string { return filepath.Join(string(c), name) }

func (c cache) open(name string) (*os.File, error) {
	if c == "" {
		return nil, os.ErrNotExist
	}
	return os.Open(c.path(name))
}

// put reports whether it could keep a pack.
func (c cache) put(name string, data []byte) bool {
	if c == "" {
		return false
	}
	if err := os.MkdirAll(string(c), 0o777); err != nil {
		return false
	}
	temporary := c.path(name + "." + durable.Token())
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, data, 0o666); err != nil {
		return false
	}
	return os.Rename(temporary, c.path(name)) == nil
}

// keepOnly deletes every other pack, half-written ones too.
func (c cache) keepOnly(packs []packInfo) {
	if c == "" {
		return
	}
	files, _ := os.ReadDir(string(c))
	for _, file := range files {
		name, _, _ := strings.Cut(file.Name(), ".")
		if packName.MatchString(name) && !slices.ContainsFunc(packs, func(p packInfo) bool { return p.Name == name }) {
			c.remove(file.Name())
		}
	}
}

// remove leaves a file that it cannot delete to the next process.
func (c cache) remove(name string) {
	if c != "" {
		_ = os.Remove(c.path(name))
	}
}

// pack reads a pack through the cache. It holds no file open, so any may be deleted.
type pack struct {
	packInfo
	medium Medium
	cache  cache

	mu      sync.Mutex
	entries index  // It is nil until the pack is first used.
	held    []byte // It is the whole pack, if the cache cannot keep it.
}

// goneError is a pack that the medium does not have. It may have been merged into another.
type goneError struct{ packInfo }

func (g goneError) Error() string { return "pack " + g.Name + " is gone" }

func (p *pack) isRead() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.entries != nil
}

// index returns the pack's entries, and fetches the pack if need be.
func (p *pack) index(ctx context.Context) (index, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries != nil {
		return p.entries, nil
	}
	file, err := p.cache.open(p.Name)
	if err == nil {
		p.entries, err = readIndex(file, p.Size)
		_ = file.Close()
	}
	if err != nil {
		_, err = p.fetch(ctx)
	}
	return p.entries, err
}

// read returns the values that are chosen.
func (p *pack) read(ctx context.Context, choose selection) (values, error) {
	entries, err := p.index(ctx)
	chosen := choose(entries)
	if len(chosen) == 0 {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held != nil {
		return chosen.read(bytes.NewReader(p.held))
	}
	file, err := p.cache.open(p.Name)
	if err == nil {
		found, err := chosen.read(file)
		_ = file.Close()
		if err == nil {
			return found, nil
		}
	}
	data, err := p.fetch(ctx)
	if err != nil {
		return nil, err
	}
	return chosen.read(bytes.NewReader(data))
}

// fetch downloads the pack, checks it and keeps it. The caller holds the lock.
func (p *pack) fetch(ctx context.Context) ([]byte, error) {
	var stored []byte
	for _, object := range p.objects() {
		part, _, err := p.medium.Read(ctx, object)
		if err != nil {
			return nil, err
		}
		if part == nil {
			return nil, goneError{p.packInfo}
		}
		stored = append(stored, part...)
	}
	if digest.Bytes(stored) != p.SHA256 {
		return nil, graphstore.Damaged(p.medium, packFolder+"/"+p.Name)
	}
	data, err := expand(stored)
	if err == nil {
		err = p.keep(data)
	}
	if err != nil {
		return nil, graphstore.Damaged(p.medium, packFolder+"/"+p.Name)
	}
	return data, nil
}

// keep takes the expanded pack. The caller holds the lock, or is the pack's only user.
func (p *pack) keep(data []byte) (err error) {
	p.entries, err = readIndex(bytes.NewReader(data), int64(len(data)))
	if err == nil && !p.cache.put(p.Name, data) {
		p.held = data
	}
	return err
}

func isGone(err error) bool {
	_, gone := errors.AsType[goneError](err)
	return gone
}
