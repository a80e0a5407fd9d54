// Serves the files in TEST_ARCGIS_FILES through Koop, and the tables of TEST_POSTGIS through MapServer's CGI program.
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const Koop = require('@koopjs/koop-core');

const { TEST_ARCGIS, TEST_ARCGIS_FILES: folder, TEST_POSTGIS, TEST_WFS } = process.env;

class Model {
  parsed = new Map();

  async getData(request) {
    const file = path.join(folder, `${path.basename(request.params.id)}.geojson`);
    const key = `${file} ${fs.statSync(file).mtimeMs}`;
    if (!this.parsed.has(key)) this.parsed.set(key, JSON.parse(fs.readFileSync(file)));
    const { features } = this.parsed.get(key);
    return { type: 'FeatureCollection', features, metadata: { name: request.params.id, idField: 'id', maxRecordCount: 1000 } };
  }
}
const koop = new Koop({ logLevel: 'error' });
koop.register({ type: 'provider', name: 'files', version: '1.0.0', Model });
koop.server.listen(new URL(TEST_ARCGIS).port, '127.0.0.1');

const layer = (table, srid, type, extent) => `LAYER NAME "${table}" TYPE ${type} STATUS ON EXTENT ${extent}
  CONNECTIONTYPE POSTGIS CONNECTION "${TEST_POSTGIS}"
  DATA "geom FROM (SELECT * FROM ${table} ORDER BY id) AS t USING UNIQUE id USING SRID=${srid}"
  PROJECTION "init=epsg:${srid}" END
  METADATA "wfs_title" "City ${table}" "wfs_srs" "EPSG:${srid}" "gml_featureid" "id" "gml_include_items" "all"
    "gml_types" "auto" "wfs_geomtype" "Geometry" "wfs_use_default_extent_for_getfeature" "false" END
END`;
const env = { MAPSERVER_CONFIG_FILE: path.join(folder, 'mapserver.conf'), REQUEST_METHOD: 'GET' };
const map = path.join(folder, 'city.map');
fs.writeFileSync(env.MAPSERVER_CONFIG_FILE, `CONFIG ENV MS_MAPFILE "${map}" END END`);
fs.writeFileSync(map, `MAP NAME "city" EXTENT 4 51 7 54
  WEB METADATA "wfs_title" "City" "wfs_onlineresource" "${TEST_WFS}?" "wfs_enable_request" "*"
    "wfs_maxfeatures" "1000" "wfs_maxfeatures_ignore_for_resulttype_hits" "true" END END
  ${layer('parks', 28992, 'POLYGON', '100000 470000 200000 500000')}
  ${layer('stops', 4326, 'POINT', '4 51 7 54')}
  ${layer('buildings', 4326, 'POLYGON', '4 51 7 54')}
END`);
http.createServer((request, response) => {
  const options = { env: { ...env, QUERY_STRING: new URL(request.url, TEST_WFS).search.slice(1) }, maxBuffer: 1 << 28 };
  execFile('/usr/bin/mapserv', options, (_, said) => {
    const end = said.indexOf('\r\n\r\n');
    response.writeHead(Number(/^Status: (\d+)/m.exec(said.slice(0, end))?.[1] ?? 200), { 'Content-Type': 'text/xml' });
    response.end(said.slice(end + 4));
  });
}).listen(new URL(TEST_WFS).port, '127.0.0.1');
