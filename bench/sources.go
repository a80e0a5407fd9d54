package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// fillBuildings gives PostGIS so many footprints of nine vertices.
func fillBuildings(count int) error {
	_, err := timeCommand(exec.Command("psql", "-v", "ON_ERROR_STOP=1", os.Getenv("TEST_POSTGIS"), "-c", fmt.Sprintf(
		`TRUNCATE buildings; INSERT INTO buildings SELECT i, 'Building ' || i, round(random() * 400) / 10, i %% 12,
			ST_SnapToGrid(ST_Buffer(ST_SetSRID(ST_MakePoint(4.1 + 2 * random(), 51.1 + 2 * random()), 4326), 1e-4, 2), 1e-6)
			FROM generate_series(1, %d) i`, count), "-c", "VACUUM ANALYZE buildings"))
	return err
}

// sources publishes -rows features from PostGIS, and a tenth of that from each kind of service.
func (b *bench) sources() error {
	database := os.Getenv("TEST_POSTGIS")
	if database == "" {
		return errors.New("the part sources needs its servers; run it through scripts/sources")
	}
	if err := fillBuildings(b.rows / 10); err != nil {
		return err
	}
	forKoop := filepath.Join(os.Getenv("TEST_ARCGIS_FILES"), "buildings.geojson")
	if _, err := timeCommand(exec.Command("ogr2ogr", forKoop, database, "-sql", "SELECT * FROM buildings")); err != nil {
		return err
	}
	arcgis, ogcapi := os.Getenv("TEST_ARCGIS")+"/buildings/FeatureServer/0", os.Getenv("TEST_OGCAPI")
	wfs := os.Getenv("TEST_WFS")
	// These two servers load a layer at its first request, which would count against whoever comes first.
	first := []string{"-sf", "--noproxy", "*", arcgis, ogcapi + "/collections/buildings/items"}
	if _, err := timeCommand(exec.Command("curl", first...)); err != nil {
		return err
	}
	for _, s := range []struct {
		name, address, layer string
		forGDAL              []string
	}{
		{"Koop", arcgis, "0", []string{"ESRIJSON:" + arcgis + "/query?where=1%3D1&outFields=*&orderByFields=id&f=json"}},
		{"pygeoapi", ogcapi, "buildings", []string{"OAPIF:" + ogcapi, "buildings", "-oo", "PAGE_SIZE=1000"}},
		{"MapServer", wfs, "buildings", []string{"WFS:" + wfs + "?VERSION=2.0.0", "ms:buildings"}},
	} {
		if err := b.againstOGR(fmt.Sprint(b.rows/10, " from ", s.name), s.address, s.layer, s.forGDAL...); err != nil {
			return err
		}
	}
	if err := fillBuildings(b.rows); err != nil {
		return err
	}
	return b.againstOGR(fmt.Sprint(b.rows, " from PostGIS"), database, "buildings", database, "buildings")
}

func (b *bench) againstOGR(what, address, layer string, forGDAL ...string) error {
	publish := func() (cost, error) {
		catalog, err := b.fresh("catalog")
		if err != nil {
			return cost{}, err
		}
		return timeCommand(b.command("publish", "--catalog", catalog, "buildings", address, "--layer", layer))
	}
	export := func() (cost, error) {
		out := b.path("out.gpkg")
		c, err := timeCommand(exec.Command("ogr2ogr", append([]string{"-nln", "buildings", out}, forGDAL...)...))
		return c, errors.Join(err, os.RemoveAll(out))
	}
	costs, err := compare(b.rounds, publish, export)
	if err != nil {
		return err
	}
	b.report.ratio(what, costs[0], costs[1], "ogr2ogr to GeoPackage", "at most 1x")
	b.report.add(what+", peak memory", megabytes(costs[0]), "", "", "at most 1,000 MB")
	return nil
}
