// Package expire applies the setting retention to the tables and views that engines keep beside the collections.
//
// A Plan is told which states of tables are kept, and which have ever been. It passes the files of both on to a
// sweep. A file stays if any kept state of any table names it, so tables may share files and folders.
package expire

import (
	"context"
	"path"
	"strings"
	"time"

	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/words"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/sweep"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
)

// State is a table or a view as one metadata file has it.
type State struct {
	Name string // Messages call the table by this.
	File string
}

// Folder returns the folder of the table that has a metadata file.
func Folder(file string) string {
	folder := layout.TableFolder(file)
	if folder != "" {
		return folder
	}
	return file[:max(0, strings.LastIndex(file, "/"))]
}

// Plan is one application of the policy. Its steps are Spare, List, KeepHead and KeepPast, Settle,
// and Conclude. More may be kept until Conclude.
type Plan struct {
	ws        *workspace.Workspace
	sweep     *sweep.Sweep
	warehouse string
	policy    config.Policy
	started   time.Time

	// Earlier has what has expired already, by folder. It is not brought back.
	Earlier map[string]Marks

	// Folders and files are known by their names in the sweep.
	spared  map[string]bool
	folders map[string]*folder
	present map[string]string // These are the locations of the files that could be deleted.
	needed  map[string]bool
	named   map[string]bool  // Some state has named each of these files.
	strays  map[string]bool  // These are the last names of the needed files outside the warehouse.
	newest  map[string]int64 // This is the time of each table's last known update, by UUID.
	visited map[visit]bool
	past    map[string]bool  // These metadata files are kept other than as a head.
	walked  map[string]error // Each manifest and list that was kept has what was wrong with it.
	live    map[string]bool  // These are the UUIDs of the tables that have a kept state.

	statistics map[string]string // The location of each file of statistics has the name of its snapshot's list.
	unlisted   []string          // These are the locations of named files that no listing covers.
}

// folder is what is known of the states whose metadata files are in one folder.
type folder struct {
	at     string
	listed bool
	live   bool             // One of its states is kept.
	items  map[string]*item // The keys are names in the sweep.
}

// item is a metadata file, or the manifest list of a snapshot.
type item struct {
	at         string
	of         *source
	isSnapshot bool
	shown      bool // A kept state lists the snapshot.
}

// New starts a plan under the catalog's policy. Without one, a plan only keeps.
func New(ws *workspace.Workspace, s *sweep.Sweep, warehouse string) (*Plan, error) {
	policy, err := ws.Config.Policy()
	return newPlan(ws, s, warehouse, policy), err
}

func newPlan(ws *workspace.Workspace, s *sweep.Sweep, warehouse string, policy config.Policy) *Plan {
	p := &Plan{
		ws: ws, sweep: s, warehouse: warehouse, policy: policy, started: time.Now(),
		spared: map[string]bool{}, folders: map[string]*folder{}, present: map[string]string{},
		needed: map[string]bool{}, named: map[string]bool{}, strays: map[string]bool{}, newest: map[string]int64{},
		visited: map[visit]bool{}, past: map[string]bool{},
		walked: map[string]error{}, live: map[string]bool{}, statistics: map[string]string{},
	}
	p.Spare(warehouse + "/" + tables.Name)
	return p
}

// IsSet reports whether there is a policy.
func (p *Plan) IsSet() bool { return len(p.policy) > 0 }

// CheckRefs is given the names of all refs. It refuses a policy that seems to misspell one.
func (p *Plan) CheckRefs(names ...string) error {
	unused, err := p.policy.Unused(names)
	if len(unused) > 0 {
		p.ws.Warnf("the setting %s has rules that match no branch or tag: %s", config.Retention, words.Few(unused))
	}
	return err
}

// Rule returns what a ref keeps. What was current within the sweep's grace stays in any case,
// because an engine may still be reading it, or be writing on top of it.
func (p *Plan) Rule(ref string) Rule {
	keep := p.policy.For(ref)
	if keep.All {
		return Rule{}
	}
	return Rule{Count: keep.Count, Since: p.started.Add(-max(keep.Age, p.sweep.Grace()))}
}

// Spare puts a folder, and all below it, out of the policy's reach.
func (p *Plan) Spare(folder string) { p.spared[sweep.Name(folder)] = true }

// reaches reports whether the policy may delete at a location.
func (p *Plan) reaches(at string) bool {
	return p.IsSet() && p.IsInWarehouse(at) && !sweep.IsBelow(p.spared, at)
}

// IsInWarehouse reports whether a location is in the catalog's warehouse.
func (p *Plan) IsInWarehouse(at string) bool {
	_, inside := p.key(at)
	return inside
}

// key returns the key of a location in the warehouse.
func (p *Plan) key(at string) (string, bool) {
	return location.Within(location.Spelling(at), location.Spelling(p.warehouse))
}

func (p *Plan) folderOf(file string) *folder {
	at := Folder(file)
	name := sweep.Name(at)
	if p.folders[name] == nil {
		p.folders[name] = &folder{at: at, items: map[string]*item{}}
	}
	return p.folders[name]
}

// subfolders are where engines write unless a table's properties say otherwise.
var subfolders = []string{"data", "metadata"}

// List offers the sweep the files of the table that has, or once had, a metadata file.
func (p *Plan) List(ctx context.Context, file string) error {
	f := p.folderOf(file)
	if f.listed || layout.TableFolder(file) == "" || !p.reaches(f.at) {
		return nil
	}
	f.listed = true
	for _, dir := range subfolders {
		// A store removes the folders that it empties, but not its own. DuckDB would not make it again.
		files, err := p.ws.OpenStore(ctx, f.at+"/"+dir)
		if err != nil {
			return err
		}
		sizes, err := files.List(ctx, "")
		if err != nil {
			return err
		}
		for key := range sizes {
			at := files.Location(key)
			if p.reaches(at) {
				p.sweep.AddEngines(files, key)
				p.present[sweep.Name(at)] = at
			}
		}
	}
	return nil
}

// isGone reports whether the listing shows that a metadata file, which is older than it, is not there.
func (p *Plan) isGone(file string) bool {
	return p.folderOf(file).listed && p.present[sweep.Name(file)] == ""
}

func (p *Plan) keep(at string) {
	p.sweep.Keep(at)
	p.needed[sweep.Name(at)] = true
	if !p.IsInWarehouse(at) {
		p.strays[path.Base(at)] = true
	}
}
