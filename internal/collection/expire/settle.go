package expire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/location"
	"portolan/internal/collection/sweep"
)

// This file finds what may go.

// Settle is given every state that the catalog knows of, kept or not. It tells the sweep that their
// files are no running writer's. Each must be older than the listing, or be kept.
func (p *Plan) Settle(ctx context.Context, states []State) error {
	if !p.IsSet() {
		return nil
	}
	if err := p.noteExpired(ctx, states); err != nil {
		return Stopped(err)
	}
	if err := p.keepStrangers(ctx); err != nil {
		return Stopped(err)
	}
	if err := p.settleSnapshots(ctx); err != nil {
		return Stopped(err)
	}
	return nil
}

// Stopped returns the error for a failure that comes before the sweep.
func Stopped(err error) error { return fmt.Errorf("nothing was deleted: %w", err) }

func (p *Plan) noteExpired(ctx context.Context, states []State) error {
	for _, s := range states {
		known := p.folderOf(s.File).items[sweep.Name(s.File)] != nil
		if known || !p.reaches(s.File) || p.isGone(s.File) {
			continue
		}
		d, of, err := p.open(ctx, s)
		if errors.Is(err, backend.ErrDamaged) { // What only this state named waits for its grace.
			continue
		}
		if err != nil {
			return err
		}
		p.note(d, of, false)
	}
	return nil
}

// keepStrangers keeps all that is named by a metadata file of which the catalog has never heard, if
// that is of another table or is newer than the catalog's. Either a commit is under way, or another
// catalog uses the folder.
func (p *Plan) keepStrangers(ctx context.Context) error {
	newest := maps.Clone(p.newest)
	for _, name := range slices.Sorted(maps.Keys(p.present)) {
		base := path.Base(name)
		if p.named[name] || !strings.Contains(base, ".metadata.json") || strings.HasPrefix(base, ".") {
			continue
		}
		s := State{Name: "a table that this catalog does not have", File: p.present[name]}
		d, of, err := p.open(ctx, s)
		if errors.Is(err, backend.ErrDamaged) { // A writer has left it unfinished.
			continue
		}
		if err != nil {
			return err
		}
		if updated, ours := newest[of.uuid]; ours && d.Updated <= updated {
			if !p.live[of.uuid] { // No commit to a dropped table can be under way.
				p.settle(of, of.File)
			}
			continue
		}
		if err := p.keepState(ctx, s, Rule{}, false); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) settleSnapshots(ctx context.Context) error {
	walked := maps.Clone(p.walked)
	for _, f := range p.folders {
		for _, i := range f.items {
			if !i.isSnapshot || (p.Earlier[f.at].Has(i.at) && p.isGone(i.at)) {
				continue
			}
			err := p.walk(ctx, i.of, i.at, walked, func(at string) { p.settle(i.of, at) })
			if err != nil && !errors.Is(err, backend.ErrDamaged) {
				return err
			}
		}
	}
	// The properties of a table can have its files written outside the folders that were listed.
	for _, at := range p.unlisted {
		dir, key := path.Split(at)
		files, err := p.ws.OpenStore(ctx, dir)
		if err != nil {
			return err
		}
		p.sweep.AddEngines(files, key)
		p.present[sweep.Name(at)] = at
	}
	return nil
}

// settle records that a state names a file. One that lies elsewhere than the table writes was only
// added to it, and is not the table's to delete.
func (p *Plan) settle(of *source, at string) {
	name := sweep.Name(at)
	if p.named[name] || !p.IsSet() {
		return
	}
	p.named[name] = true
	p.sweep.Settle(at)
	holds := func(folder string) bool {
		_, inside := location.Within(location.Spelling(at), location.Spelling(folder))
		return inside
	}
	f := p.folderOf(of.File)
	wasListed := f.listed && (holds(f.at+"/data") || holds(f.at+"/metadata"))
	if !wasListed && p.present[name] == "" && p.reaches(at) && slices.ContainsFunc(of.folders, holds) {
		p.unlisted = append(p.unlisted, at)
	}
}

// Conclude follows the last call that keeps a state. It returns what has expired, by folder.
func (p *Plan) Conclude() map[string]Marks {
	for at, list := range p.statistics {
		if p.needed[list] {
			p.keep(at)
		}
	}
	for name, at := range p.present {
		dir, base := path.Split(name)
		// Hadoop keeps the checksum of NAME in .NAME.crc.
		summed, isSum := strings.CutSuffix(strings.TrimPrefix(base, "."), ".crc")
		// A needed file that seems to be elsewhere may be this one, by way of a link.
		if p.strays[base] || (isSum && p.needed[dir+summed]) {
			p.keep(at)
		} else if isSum && p.named[dir+summed] {
			p.sweep.Settle(at)
		}
	}
	return p.marks(func(name string, i *item) bool { return i.shown || p.present[name] != "" })
}

// Spent follows the sweep. It returns the marks that need not be remembered, because their files are
// gone and no kept state lists their snapshots.
func (p *Plan) Spent() map[string]Marks {
	outstanding := p.marks(func(name string, i *item) bool { return i.shown || p.remains(name) })
	spent := map[string]Marks{}
	for _, all := range []map[string]Marks{p.Earlier, p.Conclude()} {
		for folder, marks := range all {
			for mark := range marks {
				if p.reaches(folder) && !outstanding[folder][mark] {
					add(spent, folder, mark)
				}
			}
		}
	}
	return spent
}

func add(all map[string]Marks, folder, mark string) {
	if all[folder] == nil {
		all[folder] = Marks{}
	}
	all[folder][mark] = true
}

func (p *Plan) remains(name string) bool { return p.present[name] != "" && !p.sweep.Deleted(name) }

func (p *Plan) marks(chosen func(name string, i *item) bool) map[string]Marks {
	all := map[string]Marks{}
	for _, f := range p.folders {
		for name, i := range f.items {
			expired := !p.needed[name] || p.Earlier[f.at].Has(i.at)
			if expired && chosen(name, i) && p.reaches(i.of.File) {
				add(all, f.at, markOf(i.at))
			}
		}
	}
	return all
}

// Tables returns the tables that lose snapshots, and the dropped tables and views that are freed.
func (p *Plan) Tables() (found []backend.ExpiredTable) {
	byName, counted := map[string]backend.ExpiredTable{}, map[string]bool{}
	for _, f := range p.folders {
		for name, i := range f.items {
			if p.needed[name] || p.present[name] == "" || counted[name] || p.Earlier[f.at].Has(i.at) {
				continue
			}
			counted[name] = true
			t := byName[i.of.Name]
			t.Name, t.Dropped = i.of.Name, t.Dropped || !p.live[i.of.uuid]
			if i.isSnapshot {
				t.Snapshots++
			}
			byName[t.Name] = t
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		t := byName[name]
		if t.Dropped || t.Snapshots > 0 {
			found = append(found, t)
		}
	}
	return found
}

// Tidy follows a sweep that was no dry run. It removes the empty folders of dropped tables from a local
// disk. It returns a function that tells whether a state that the catalog no longer has can be forgotten.
func (p *Plan) Tidy() (isFreed func(file string) bool) {
	occupied := map[string]bool{}
	for name := range p.present {
		for above := name; p.remains(name) && strings.Contains(above, "/"); {
			above = above[:strings.LastIndex(above, "/")]
			occupied[above] = true
		}
	}
	root, local := location.Path(p.warehouse)
	for name, f := range p.folders {
		if !local || !f.listed || f.live || occupied[name] || len(f.items) == 0 {
			continue
		}
		folder, _ := location.Path(f.at)
		for _, dir := range subfolders {
			durable.RemoveEmptyDirs(filepath.Join(folder, dir), root)
		}
	}
	return func(file string) bool {
		f := p.folderOf(file)
		return p.IsSet() && !p.remains(sweep.Name(file)) && (f.live || !occupied[sweep.Name(f.at)])
	}
}
