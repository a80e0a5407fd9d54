package expire

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/catalog/manifests"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
)

// This file reads states, and follows their snapshots to their files.

// source is what must be remembered of a state in order to find its files.
type source struct {
	State
	uuid     string
	version  int
	folders  []string // The table writes to these.
	from, to string   // These are the warehouse as the metadata names it, and as it is, if it has moved.
}

// locate returns where a file that the state names is now.
func (s *source) locate(at string) string {
	if s.from == "" {
		return at
	}
	if key, inside := location.Within(at, s.from); inside {
		return s.to + "/" + key
	}
	return at
}

// unreadable returns the error for a file that a state needs.
func (s State) unreadable(at string, cause error) error {
	return fault.Errorf(backend.ErrDamaged,
		"%s needs %s, which cannot be read (%w); restore that file from a backup, or drop the table", s.Name, at, cause)
}

// read returns a file of a state. Its error is ErrDamaged if trying again would not help.
func (p *Plan) read(ctx context.Context, s State, at string) ([]byte, error) {
	data, err := tables.OpenStore(p.ws.OpenStore).Read(ctx, at)
	if durable.IsFolder(err) {
		err = fs.ErrNotExist
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrUnsupported) {
		return nil, s.unreadable(at, err)
	}
	return data, err
}

func (p *Plan) open(ctx context.Context, s State) (*Document, *source, error) {
	data, err := p.read(ctx, s, s.File)
	if err != nil {
		return nil, nil, err
	}
	d, err := Parse(data)
	if err != nil {
		return nil, nil, s.unreadable(s.File, err)
	}
	of := &source{State: s, uuid: d.Table + d.View, version: d.Version}
	// Metadata that was written before the warehouse moved names the same folder in the old one.
	key, inside := p.key(Folder(s.File))
	from, same := strings.CutSuffix(strings.TrimRight(d.Location, "/"), "/"+key)
	if inside && !p.IsInWarehouse(d.Location) && same {
		of.from, of.to = from, p.warehouse
	}
	for _, dir := range subfolders {
		of.folders = append(of.folders, of.locate(strings.TrimRight(d.Location, "/")+"/"+dir))
	}
	for _, folder := range d.Folders()[1:] {
		of.folders = append(of.folders, of.locate(folder))
	}
	return d, of, nil
}

// note records a state as one of the catalog's, with the snapshots that it lists.
func (p *Plan) note(d *Document, of *source, shown bool) {
	p.newest[of.uuid] = max(p.newest[of.uuid], d.Updated)
	p.live[of.uuid] = p.live[of.uuid] || shown
	f := p.folderOf(of.File)
	f.live = f.live || shown
	f.items[sweep.Name(of.File)] = &item{at: of.File, of: of}
	p.settle(of, of.File)
	for _, s := range d.Snapshots {
		at := of.locate(s.List)
		name := sweep.Name(at)
		if s.List != "" && (f.items[name] == nil || (shown && !f.items[name].shown)) {
			f.items[name] = &item{at: at, of: of, isSnapshot: true, shown: shown}
		}
	}
	for _, entry := range d.Previous {
		p.settle(of, of.locate(entry.File))
	}
	for _, s := range slices.Concat(d.Statistics, d.PartitionStatistics) {
		p.settle(of, of.locate(s.File))
	}
}

// walk calls found with each manifest of a list that is not yet in walked, and with that manifest's files.
// It goes on past a file that is missing, and then returns the error for it.
func (p *Plan) walk(ctx context.Context, of *source, list string, walked map[string]error, found func(string)) error {
	if list == "" {
		return of.unreadable(of.File, errors.New("one of its snapshots has no manifest list"))
	}
	if err, done := walked[sweep.Name(list)]; done {
		return err
	}
	found(list)
	all, missing := p.readList(ctx, of, list)
	var fresh []iceberg.ManifestFile
	for _, m := range all {
		err, done := walked[sweep.Name(of.locate(m.FilePath()))]
		if !done {
			fresh = append(fresh, m)
		} else if err != nil {
			missing = err
		}
	}
	read := func(m iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) { return p.readManifest(ctx, of, m) }
	use := func(m iceberg.ManifestFile, entries []iceberg.ManifestEntry, err error) error {
		at := of.locate(m.FilePath())
		found(at)
		for _, entry := range entries {
			found(of.locate(entry.DataFile().FilePath()))
		}
		walked[sweep.Name(at)] = err
		if errors.Is(err, fs.ErrNotExist) {
			missing, err = err, nil
		}
		return err
	}
	err := state.ReadAhead(ctx, fresh, read, use)
	if err == nil {
		err = missing
	}
	walked[sweep.Name(list)] = err
	return err
}

func (p *Plan) readList(ctx context.Context, of *source, at string) ([]iceberg.ManifestFile, error) {
	data, err := p.read(ctx, of.State, at)
	if err != nil {
		return nil, err
	}
	list, err := manifests.ReadList(data, of.version)
	if err != nil {
		return nil, of.unreadable(at, err)
	}
	return list, nil
}

func (p *Plan) readManifest(ctx context.Context, of *source, m iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	at := of.locate(m.FilePath())
	data, err := p.read(ctx, of.State, at)
	if err != nil {
		return nil, err
	}
	entries, err := manifests.ReadLive(data, m)
	if err == nil && len(entries) < int(m.AddedDataFiles()+m.ExistingDataFiles()) {
		// An Avro file that is cut between two blocks reads without an error.
		err = errors.New("it has fewer files than its list says")
	}
	if err != nil {
		return nil, of.unreadable(at, err)
	}
	return entries, nil
}
