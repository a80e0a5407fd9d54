-- The tables that scripts/sources serves. The benchmark fills buildings.
CREATE EXTENSION postgis;

CREATE TABLE parks (
  id integer PRIMARY KEY, code text, name text, area double precision, visits bigint, opened date,
  geom geometry(MultiPolygon, 28992)
);
COMMENT ON TABLE parks IS 'City parks';
COMMENT ON COLUMN parks.area IS 'In hectares';
INSERT INTO parks
SELECT i, lpad(i::text, 5, '0'), CASE WHEN i % 7 > 0 THEN 'Caf' || chr(233) || ' <' || i || '> & "co"' END, i / 8.0,
  2000000000 + i, date '2020-01-01' + i,
  ST_Multi(ST_SetSRID(ST_Translate(ST_GeomFromText(CASE WHEN i % 2 = 0
    THEN 'POLYGON((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 2, 2 2, 1 1))'
    ELSE 'MULTIPOLYGON(((0 0, 4 0, 4 4, 0 0)), ((5 5, 9 5, 9 9, 5 5)))' END), 120000.25 + 10 * i, 480000.5 + i), 28992))
FROM generate_series(1, 2500) i;

CREATE TABLE stops (id integer PRIMARY KEY, name text, geom geometry(Point, 4326));
INSERT INTO stops
SELECT i, 'Stop ' || i, CASE WHEN i <> 5 THEN ST_SetSRID(ST_MakePoint(4.5 + i / 64.0, 52 + i / 128.0), 4326) END
FROM generate_series(1, 40) i;

CREATE TABLE buildings (
  id integer PRIMARY KEY, name text, height double precision, floors integer, geom geometry(Polygon, 4326)
);
