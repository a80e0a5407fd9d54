package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
)

func (b *bench) keyedDiff() error {
	edited, catalog := b.path("edited.parquet"), b.path("catalog")
	if _, err := b.baseline("edit", b.file, edited)(); err != nil {
		return err
	}
	if _, err := b.publishNew(b.file)(); err != nil {
		return err
	}
	if err := b.runAll([]string{"publish", "--catalog", catalog, "buildings", "buildings.parquet=" + edited}); err != nil {
		return err
	}
	costs, err := compare(b.rounds,
		func() (cost, error) {
			return timeCommand(b.command("diff", "--catalog", catalog, "buildings", "1.0.0", "1.1.0", "--key", "id"))
		},
		b.baseline("join", b.file, edited))
	if err != nil {
		return err
	}
	b.report.ratio("keyed diff", costs[0], costs[1], "DuckDB ("+megabytes(costs[1])+")", "at most 0.6x")
	b.report.add("keyed diff, peak memory", megabytes(costs[0]), "", "", "at most 1,000 MB")
	return nil
}

// counting counts the bytes of a reply.
type counting struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (c counting) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}

// pullArea pulls boxes of a hundredth of the extent, along its diagonal.
func (b *bench) pullArea() error {
	catalog, site := b.path("areas"), b.path("areas-site")
	err := b.runAll(
		[]string{"init", catalog, "--remote", site},
		[]string{"publish", "--catalog", catalog, "buildings", "b.parquet=" + b.file, "--optimize"})
	if err != nil {
		return err
	}
	var doc struct {
		Extent struct{ Spatial struct{ BBox [][4]float64 } }
		Assets map[string]struct {
			Size int64 `json:"file:size"`
		}
	}
	data, err := os.ReadFile(filepath.Join(site, "buildings/collection.json"))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &doc); err != nil {
		return err
	}
	var sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.FileServer(http.Dir(site)).ServeHTTP(counting{w, &sent}, r)
	}))
	defer server.Close()
	var shares []float64
	for step, e := 0.0, doc.Extent.Spatial.BBox[0]; step < 10; step++ {
		width, height := (e[2]-e[0])/10, (e[3]-e[1])/10
		box := fmt.Sprintf("%f,%f,%f,%f", e[0]+step*width, e[1]+step*height, e[0]+(step+1)*width, e[1]+(step+1)*height)
		if err := b.runAll([]string{"pull", server.URL, "buildings", "--bbox", box, "--output", b.path("area")}); err != nil {
			return err
		}
		shares = append(shares, 100*float64(sent.Swap(0))/float64(doc.Assets["b.parquet"].Size))
	}
	slices.Sort(shares)
	median := fmt.Sprintf("%.1f%% of the bytes", shares[len(shares)/2])
	b.report.add("pull --bbox of 1%", median, fmt.Sprintf("%.1f%% at worst", slices.Max(shares)), "", "at most 15%")
	return nil
}
