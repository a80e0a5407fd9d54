// Package postgis reads a table or a view of PostgreSQL, in one transaction that cannot write.
package postgis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/geo/crs"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

type database struct{ address string }

// New returns the database at an address. What that lacks comes from PostgreSQL's own variables and files.
func New(address *url.URL) service.Service { return database{address.String()} }

// start makes values come as text that loses nothing, whatever the server's own settings are.
const start = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL client_encoding = 'UTF8';
	SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO, YMD'; SET LOCAL intervalstyle = 'iso_8601';
	SET LOCAL extra_float_digits = 3; SET LOCAL lock_timeout = '2min'; SET LOCAL synchronize_seqscans = off`

// session is a transaction. Closing its connection ends it.
type session struct{ *pgconn.PgConn }

func (d database) begin(ctx context.Context) (session, error) {
	config, err := pgconn.ParseConfig(d.address)
	if err != nil {
		return session{}, service.Invalidf("its address is not one that psql would take; check its options")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 30*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "portolan")
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return session{}, explain(ctx, err)
	}
	if _, err := conn.Exec(ctx, start).ReadAll(); err != nil {
		_ = conn.Close(ctx)
		return session{}, explain(ctx, err)
	}
	return session{conn}, nil
}

// explain returns an error that names neither the host, nor the database, nor its user.
func explain(ctx context.Context, err error) error {
	said, isServers := errors.AsType[*pgconn.PgError](err)
	_, atStart := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case !isServers:
		return web.Unreached(err)
	case strings.HasPrefix(said.Code, "28"):
		return fault.Errorf(fs.ErrPermission,
			"the database refused the login; put user:password in PORTOLAN_LOGIN_<HOST>, or set PGPASSWORD")
	case said.Code == "3D000":
		return fault.Errorf(backend.ErrNotFound, "the server has no such database; check the address")
	case atStart:
		return fmt.Errorf("the database refused the connection with the code %s; try again later", said.Code)
	}
	return service.Invalidf("the database says: %s; check --layer and --where, and that you may read the table",
		said.Message)
}

// query returns a few rows, as text.
func (s session) query(ctx context.Context, sql string, arguments ...string) (rows [][]string, _ error) {
	var values [][]byte
	for _, a := range arguments {
		values = append(values, []byte(a))
	}
	result := s.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	for _, row := range result.Rows {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = string(value)
		}
		rows = append(rows, texts)
	}
	return rows, explain(ctx, result.Err)
}

const relations = `FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')`

// Layers lists the tables and views that have a geometry and that may be read.
func (d database) Layers(ctx context.Context) (layers []service.Layer, _ error) {
	s, err := d.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close(ctx)
	listed, err := s.query(ctx, `SELECT n.nspname, c.relname `+relations+`
		AND NOT c.relispartition AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
		AND EXISTS (SELECT FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
			WHERE a.attrelid = c.oid AND NOT a.attisdropped AND t.typname IN ('geometry', 'geography'))
		ORDER BY 1, 2`)
	for _, row := range listed {
		id := row[0] + "." + row[1]
		layers = append(layers, service.Layer{ID: id, Name: strings.TrimPrefix(id, "public.")})
	}
	return layers, err
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (d database) Read(ctx context.Context, r service.Request, into *service.Sink) (about service.About, _ error) {
	s, err := d.begin(ctx)
	if err != nil {
		return about, err
	}
	defer s.Close(ctx)
	found, err := s.query(ctx, `SELECT c.oid, n.nspname, c.relname, c.reltuples::bigint,
		obj_description(c.oid, 'pg_class') `+relations+`
		AND (n.nspname || '.' || c.relname = $1 OR c.relname::text = $1 AND pg_table_is_visible(c.oid))`, r.Layer)
	if err != nil {
		return about, err
	}
	if len(found) != 1 {
		return about, fault.Errorf(backend.ErrNotFound,
			"the database has no table or view %q; give --layer one as SCHEMA.TABLE", r.Layer)
	}
	t := &table{session: s, into: into, oid: found[0][0], name: quote(found[0][1]) + "." + quote(found[0][2])}
	t.estimate, _ = strconv.ParseInt(found[0][3], 10, 64)
	about.Title, _, _ = strings.Cut(found[0][4], "\n")
	about.Key, err = t.describe(ctx, r)
	if err != nil {
		return about, err
	}
	if err := t.read(ctx, r.Where); err != nil {
		return about, err
	}
	into.CRS, err = s.system(ctx, t.srid, t.postgis)
	return about, err
}

// system returns the CRS of an SRID. schema is where PostGIS is installed.
func (s session) system(ctx context.Context, srid int, schema string) (crs.CRS, error) {
	if srid <= 0 {
		return crs.CRS{}, nil
	}
	found, err := s.query(ctx, `SELECT auth_name || ':' || auth_srid, srtext, proj4text FROM `+quote(schema)+
		`.spatial_ref_sys WHERE srid = $1`, strconv.Itoa(srid))
	for _, definition := range slices.Concat(found...) {
		system, unread := crs.Parse(definition)
		if unread == nil && system.Known() && system.Check() == nil {
			return system, nil
		}
	}
	return crs.CRS{}, err
}
