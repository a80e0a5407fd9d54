package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// register is buildings that are edited each night.
type register struct {
	random    *rand.Rand
	buildings []building
	lastID    int
}

// building's values follow from its ID, but for the metres that edits have added to its height.
type building struct {
	id     int
	raised float64
}

func newRegister(rows int) *register {
	r := &register{random: rand.New(rand.NewPCG(3, 4)), lastID: rows - 1}
	for id := range rows {
		r.buildings = append(r.buildings, building{id: id})
	}
	return r
}

func (r *register) shuffle() {
	r.random.Shuffle(len(r.buildings), func(i, j int) { r.buildings[i], r.buildings[j] = r.buildings[j], r.buildings[i] })
}

// edit adds, removes and changes one building in a thousand each, at scattered places.
func (r *register) edit() {
	r.shuffle()
	each := len(r.buildings) / 1000
	for i := range each {
		r.lastID++
		r.buildings[i] = building{id: r.lastID}
		r.buildings[each+i].raised++
	}
}

// export writes the buildings in a new order.
func (r *register) export(path string) error {
	r.shuffle()
	source := rand.NewPCG(0, 0)
	random := rand.New(source)
	return writeBuildings(path, len(r.buildings), func(builder *array.RecordBuilder, row int) {
		b := r.buildings[row]
		source.Seed(uint64(b.id), 0x9e3779b97f4a7c15*uint64(b.id))
		addBuilding(builder, random, b.id, b.raised)
	})
}

// bytesIn adds up the files below a folder that were written after a moment.
func bytesIn(dir string, after time.Time) (total float64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.ModTime().After(after) {
			total += float64(info.Size())
		}
		return err
	})
	return total, err
}

// nightly publishes an export each night, to a remote that a consumer pulls from over HTTP.
func (b *bench) nightly() error {
	const rows = 300_000
	b.findPython()
	catalog, site, export := b.path("nights"), b.path("nights-site"), b.path("parcels.parquet")
	var sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.FileServer(http.Dir(site)).ServeHTTP(counting{w, &sent}, r)
	}))
	defer server.Close()
	err := b.runAll(
		[]string{"init", catalog, "--remote", site},
		[]string{"config", "set", "--catalog", catalog, "current_files", "false"})
	if err != nil {
		return err
	}

	r := newRegister(rows)
	var stored, uploads, downloads []float64
	for range 1 + b.nights {
		if err := r.export(export); err != nil {
			return err
		}
		start := time.Now()
		err := b.runAll(
			[]string{"publish", "--catalog", catalog, "parcels", export, "--incremental", "--key", "id"},
			[]string{"pull", server.URL, "parcels", "--output", b.path("consumer")})
		if err != nil {
			return err
		}
		uploaded, err := bytesIn(site, start)
		if err != nil {
			return err
		}
		all, err := bytesIn(catalog, time.Time{})
		if err != nil {
			return err
		}
		stored, uploads = append(stored, all), append(uploads, uploaded)
		downloads = append(downloads, float64(sent.Swap(0)))
		r.edit()
	}
	last := stored[len(stored)-1]
	b.report.add(fmt.Sprintf("stored after %d nights", b.nights), fmt.Sprintf("%.1f MB", last/1e6),
		fmt.Sprintf("%.1f MB the first version", stored[0]/1e6), fmt.Sprintf("%.2fx", last/stored[0]),
		"at most 1.5x after 30")
	b.reportShares("a night's upload", uploads[1:], downloads[0])
	b.reportShares("a night's download", downloads[1:], downloads[0])
	return b.readNights(catalog, r.buildings[len(r.buildings)/1000].id)
}

func (b *bench) reportShares(what string, bytes []float64, whole float64) {
	slices.Sort(bytes)
	median, most := bytes[len(bytes)/2], slices.Max(bytes)
	b.report.add(what, fmt.Sprintf("%.0f kB", median/1e3), fmt.Sprintf("%.1f MB the whole", whole/1e6),
		fmt.Sprintf("%.2f%%, and %.2f%% at worst", 100*median/whole, 100*most/whole), "at most 2%")
}

// readNights times the history of one feature, and DuckDB's scan of the last night.
func (b *bench) readNights(catalog string, id int) error {
	timed := func(args ...string) func() (cost, error) {
		return func() (cost, error) { return timeCommand(b.command(append(args, "--catalog", catalog)...)) }
	}
	costs, err := compare(b.rounds, timed("history", "parcels", strconv.Itoa(id)), timed("list", "parcels"))
	if err != nil {
		return err
	}
	b.report.ratio("history of one feature", costs[0], costs[1], "list", "at most 3x")

	metadata := filepath.Join(catalog, fmt.Sprintf("parcels/versions/metadata/1.%d.0.metadata.json", b.nights))
	costs, err = compare(b.rounds, b.selfTimed("scan", "iceberg_scan", metadata),
		b.selfTimed("scan", "read_parquet", b.path("consumer/parcels/parcels.parquet")))
	if err != nil {
		return err
	}
	b.report.ratio("DuckDB's scan of the last night", costs[0], costs[1], "one plain file", "")
	return nil
}

// selfTimed runs a baseline that prints its own seconds, which leave out Python's start.
func (b *bench) selfTimed(args ...string) func() (cost, error) {
	return func() (cost, error) {
		if b.python == "" {
			return cost{}, errNoPython
		}
		said, err := exec.Command(b.python, append([]string{"-c", baselines}, args...)...).Output()
		if err != nil {
			return cost{}, err
		}
		took, err := time.ParseDuration(strings.TrimSpace(string(said)) + "s")
		return cost{time: took}, err
	}
}

// incrementalPublish times one night of a large register, with no remote.
func (b *bench) incrementalPublish() error {
	before, after := b.path("before.parquet"), b.path("after.parquet")
	publish, err := b.nightOf(b.rows, before, after)
	if err != nil {
		return err
	}
	costs, err := compare(b.rounds, publish, b.baseline("join", before, after))
	if err != nil {
		return err
	}
	b.report.ratio("an incremental publish", costs[0], costs[1], "DuckDB's join ("+megabytes(costs[1])+")", "at most 1x")
	b.report.add("an incremental publish, peak memory", megabytes(costs[0]), "", "", "at most 1,000 MB")
	if b.large == "none" {
		return nil
	}
	publish, err = b.nightOf(10*b.rows, before, after)
	if err != nil {
		return err
	}
	large, err := publish()
	if err != nil {
		return err
	}
	b.report.ratio("the same with ten times the rows", large, costs[0], "the smaller", "about 10x")
	b.report.add("the same with ten times the rows, peak memory", megabytes(large), "", "", "at most 1,000 MB")
	return nil
}

// nightOf writes two exports and publishes the first. It returns what publishes the second on top of that.
func (b *bench) nightOf(rows int, before, after string) (func() (cost, error), error) {
	r := newRegister(rows)
	if err := r.export(before); err != nil {
		return nil, err
	}
	r.edit()
	if err := r.export(after); err != nil {
		return nil, err
	}
	if _, err := b.publishNew(before, "--incremental", "--key", "id")(); err != nil {
		return nil, err
	}
	catalog := b.path("catalog")
	return func() (cost, error) {
		if err := b.runAll([]string{"rollback", "--catalog", catalog, "buildings", "1.0.0"}); err != nil {
			return cost{}, err
		}
		return timeCommand(
			b.command("publish", "--catalog", catalog, "buildings", "buildings.parquet="+after, "--allow", "withdrawn"))
	}, nil
}
