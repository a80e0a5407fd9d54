server:
  bind: {host: 127.0.0.1, port: 0}
  url: ${TEST_OGCAPI}
  mimetype: application/json
  encoding: utf-8
  languages: [en-US]
  limits: {default_items: 10, max_items: 1000}
  map: {url: none, attribution: none}
logging: {level: ERROR}
metadata:
  identification: {title: Tests, description: Tests, keywords: [], keywords_type: theme, terms_of_service: none, url: none}
  license: {name: CC0, url: none}
  provider: {name: Tests, url: none}
  contact: {name: Tests}
resources:
  parks: &collection
    type: collection
    title: City parks
    description: Parks
    keywords: []
    extents: {spatial: {bbox: [4, 51, 7, 54]}}
    providers:
      - &provider
        type: feature
        name: PostgreSQL
        data:
          host: 127.0.0.1
          port: ${TEST_POSTGIS_PORT}
          dbname: postgres
          user: portolan
          password: test-password
        id_field: id
        geom_field: geom
        table: parks
        storage_crs: http://www.opengis.net/def/crs/EPSG/0/28992
        crs: [http://www.opengis.net/def/crs/OGC/1.3/CRS84, http://www.opengis.net/def/crs/EPSG/0/28992]
  stops:
    <<: *collection
    providers:
      - &degrees
        <<: *provider
        table: stops
        storage_crs: http://www.opengis.net/def/crs/OGC/1.3/CRS84
        crs: [http://www.opengis.net/def/crs/OGC/1.3/CRS84]
  buildings:
    <<: *collection
    providers: [{<<: *degrees, table: buildings}]
