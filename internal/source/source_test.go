package source_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/backend"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
	"portolan/internal/geo/wkb"
	"portolan/internal/source"
	"portolan/internal/test/sourcetest"
	"portolan/internal/test/testenv"
)

type server = sourcetest.Server

// client fetches as a catalog with some variables would, and keeps its notes.
type client struct {
	source.Spec
	variables map[string]string
	revision  string
	notes     []string
}

func (c *client) env() source.Env {
	return source.Env{
		Setting: func(key string) string { return c.variables[key] }, Progress: func(backend.Progress) {},
		Warn: func(note string) { c.notes = append(c.notes, note) },
	}
}

func (c *client) fetch(t *testing.T, address string) (*source.Result, error) {
	s, err := source.Name(t.Context(), address, c.env())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Where, s.Axes, s.Name = c.Where, c.Axes, c.Name
	if s.Kind != source.File {
		s.Name = "trees.parquet"
		if err := s.Choose(t.Context(), c.Layer); err != nil {
			return nil, err
		}
	}
	return s.Fetch(t.Context(), t.TempDir(), "trees", c.revision)
}

// read returns the trees in their order, and fails unless each is in its place.
func read(t *testing.T, r *source.Result) (ids []int, d rows.Description) {
	t.Helper()
	table, err := spool.Open(t.Context(), r.Path, rows.Options{Note: func(note string) { t.Error(note) }})
	testenv.Must(t, err)
	defer table.Close()
	d = table.Describe()
	testenv.Must(t, table.Read(t.Context(), func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			id, _ := strconv.Atoi(batch.Column(d.Schema.FieldIndices("code")[0]).(*array.String).Value(row))
			ids = append(ids, id)
			walker := wkb.Walker{Visit: func(p *wkb.Path) {
				testenv.Equal(t, "place", fmt.Sprint(p.XY(0)), fmt.Sprint(sourcetest.Place(id)))
			}}
			if _, err := walker.Walk(batch.Column(d.Schema.FieldIndices("geometry")[0]).(*array.Binary).Value(row)); err != nil {
				return err
			}
		}
		return nil
	}))
	return ids, d
}

func needsGDAL(t *testing.T, path string) {
	if _, err := exec.LookPath("ogr2ogr"); err != nil && path == sourcetest.WFS {
		t.Skip("ogr2ogr is not on the PATH")
	}
}

// answer has a server give one reply in place of some pages.
func answer(when func(page int) bool, status int, body string) func(*server) {
	return func(s *server) {
		s.Hook = func(w http.ResponseWriter, _ *http.Request, page int) bool {
			if page == 0 || !when(page) {
				return false
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
			return true
		}
	}
}

// edit has a server delete its first tree and add another, which keeps the count.
func edit(when func(page int) bool) func(*server) {
	return func(s *server) {
		s.Hook = func(_ http.ResponseWriter, _ *http.Request, page int) bool {
			if page > 0 && when(page) {
				s.IDs = append(s.IDs[1:], slices.Max(s.IDs)+1)
			}
			return false
		}
	}
}

func second(page int) bool { return page == 2 }
func later(page int) bool  { return page >= 2 }
func every(int) bool       { return true }

func both(a, b func(*server)) func(*server) { return func(s *server) { a(s); b(s) } }

const (
	esriError  = `{"error": {"code": 400, "message": "Unable to complete operation", "details": []}}`
	owsError   = `<ows:ExceptionReport><ows:ExceptionText>Unable to complete operation</ows:ExceptionText></ows:ExceptionReport>`
	noFeatures = `{"type": "FeatureCollection", "features": []}`
)

func TestAReadingIsWholeOrRefused(t *testing.T) {
	const arcgis, ogcapi, wfs = sourcetest.ArcGIS, sourcetest.OGCAPI, sourcetest.WFS
	all := []string{arcgis, ogcapi, wfs}
	uncounted, cursors := func(s *server) { s.Uncounted = true }, func(s *server) { s.Cursors = true }
	ignores := func(s *server) { s.IgnoresOffset = true }
	shuffles := func(s *server) {
		s.Hook = func(_ http.ResponseWriter, _ *http.Request, page int) bool {
			if page > 0 {
				s.IDs = append(s.IDs[3:], s.IDs[:3]...)
			}
			return false
		}
	}
	for _, c := range []struct {
		name    string
		paths   []string
		fault   func(*server)
		refusal string // It is empty if the reading must be whole.
	}{
		{"caps its pages", all, func(*server) {}, ""},
		{"caps its pages at one", []string{arcgis, ogcapi}, func(s *server) { s.Cap = 1 }, ""},
		{"caps its list of IDs", []string{arcgis}, func(s *server) { s.CapsIDs = true }, ""},
		{"caps its pages without a word", []string{ogcapi}, both(uncounted, func(s *server) { s.Unlinked = true }), ""},
		{"lowers its cap", []string{arcgis, ogcapi}, func(s *server) {
			s.Hook = func(_ http.ResponseWriter, _ *http.Request, page int) bool { s.Cap = max(10-page, 4); return false }
		}, ""},
		{"refuses large pages", []string{ogcapi}, answer(func(page int) bool { return page < 3 }, 400, "limit"), ""},
		{"refuses ranges", []string{arcgis}, func(s *server) {
			s.Hook = func(w http.ResponseWriter, r *http.Request, page int) bool {
				if page > 0 && r.Form.Has("where") {
					fmt.Fprint(w, esriError)
				}
				return page > 0 && r.Form.Has("where")
			}
		}, ""},
		{"has cursors", []string{ogcapi}, both(cursors, uncounted), ""},
		{"has the latitude first", []string{ogcapi}, func(s *server) { s.OwnCRS = true }, ""},
		{"swaps its axes", all, func(s *server) { s.OwnCRS, s.SwapsAxes = true, true }, ""},
		{"swaps axes that could be either", []string{ogcapi}, func(s *server) { s.SwapsAxes = true }, "--axes swap"},
		{"ignores offsets", []string{ogcapi, wfs}, ignores, "ignores offsets"},
		{"ignores offsets and has no count", []string{ogcapi}, both(ignores, uncounted), "ignores offsets"},
		{"ignores cursors", []string{ogcapi}, both(ignores, cursors), "a feature twice"},
		{"ignores IDs", []string{arcgis}, ignores, "does not send it"},
		{"has no stable order", []string{arcgis}, shuffles, ""},
		{"has no stable order", []string{ogcapi, wfs}, shuffles, "no stable order"},
		{"fails once", []string{arcgis, ogcapi}, answer(second, 503, ""), ""},
		{"cuts one reply short", all, answer(second, 200, `{"features": [{"a`), ""},
		{"has an error under status 200", []string{arcgis, ogcapi}, answer(later, 200, esriError), "Unable to complete"},
		{"has an error under status 200", []string{wfs}, answer(later, 200, owsError), "Unable to complete"},
		{"sends no bytes", all, answer(later, 200, ""), "empty"},
		{"sends an empty page", []string{arcgis, ogcapi}, answer(later, 200, noFeatures), "no whole copy"},
		{"sends only empty pages", []string{arcgis, ogcapi}, answer(every, 200, noFeatures), "no whole copy"},
		{"sends only empty pages", []string{wfs}, answer(every, 200, "<FeatureCollection/>"), "states 35 features, and sent 0"},
		{"is empty", all, func(s *server) { s.IDs = nil }, ""},
		{"is edited once", all, edit(second), ""},
		{"is edited once behind cursors", []string{ogcapi}, both(cursors, edit(second)), ""},
		{"is edited all the time", all, edit(every), "no whole copy"},
	} {
		for _, path := range c.paths {
			t.Run(c.name+path, func(t *testing.T) {
				t.Parallel()
				needsGDAL(t, path)
				s := sourcetest.New(t, 35)
				s.Edit(func() { c.fault(s) })
				r, err := new(client).fetch(t, s.URL+path)
				if c.refusal != "" {
					if err == nil || !strings.Contains(err.Error(), c.refusal) {
						t.Fatalf("got the error %v, want one that says %q", err, c.refusal)
					}
					return
				}
				testenv.Must(t, err)
				ids, _ := read(t, r)
				testenv.Equal(t, "trees", slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(s.IDs)))
			})
		}
	}
}

func TestColumnsComeFromTheDescription(t *testing.T) {
	s := sourcetest.New(t, 6500)
	s.Edit(func() { s.Cap = 1000 })
	for path, want := range map[string]string{
		sourcetest.ArcGIS: "[id] EPSG:4289 id:int64 code:utf8(Tag) height:float64 planted:timestamp[us, tz=UTC] " +
			"state:int64(Codes: 1 = Sound; 2 = Ill) geometry:binary",
		"/api":         "[id] OGC:CRS84 id:int64 code:utf8 height:float64(In metres) geometry:binary",
		sourcetest.WFS: "[gml_id] EPSG:4289 gml_id:utf8 code:utf8 height:float64 geometry:binary",
	} {
		t.Run(path, func(t *testing.T) {
			needsGDAL(t, path)
			r, err := new(client).fetch(t, s.URL+path)
			testenv.Must(t, err)
			ids, d := read(t, r)
			got := fmt.Sprint(r.Key, " ", d.CRS)
			for _, f := range d.Schema.Fields() {
				got += strings.TrimSuffix(fmt.Sprintf(" %s:%s(%s)", f.Name, f.Type, d.Meanings[f.Name].Description), "()")
			}
			testenv.Equal(t, "columns", got, want)
			testenv.Equal(t, "trees", ids, s.IDs)
		})
	}
}

func TestAFilterThatTheServerIgnoresHoldsOrIsRefused(t *testing.T) {
	s := sourcetest.New(t, 35)
	fetch := func(path, where string) (*source.Result, error) {
		return (&client{Spec: source.Spec{Where: where}}).fetch(t, s.URL+path)
	}
	r, err := fetch(sourcetest.OGCAPI, "code >= '00033' and height <> 3.5 AND id < '100'")
	testenv.Must(t, err)
	ids, _ := read(t, r)
	testenv.Equal(t, "trees", ids, []int{33, 34, 35})
	_, err = fetch(sourcetest.WFS, "code = '00001'")
	testenv.Fails(t, err, backend.ErrInvalid, "ignores filters")
	for _, path := range []string{sourcetest.OGCAPI, sourcetest.WFS} {
		_, err = fetch(path, "code = '1' OR height > 3")
		testenv.Fails(t, err, backend.ErrInvalid, "joined by AND")
		_, err = fetch(path, "Code = '1'")
		testenv.Fails(t, err, backend.ErrInvalid, "no such column")
	}
}

func TestThePublisherSettlesTheAxes(t *testing.T) {
	s := sourcetest.New(t, 3)
	s.Edit(func() { s.SwapsAxes = true })
	r, err := (&client{Spec: source.Spec{Axes: "swap"}}).fetch(t, s.URL+sourcetest.OGCAPI)
	testenv.Must(t, err)
	ids, _ := read(t, r)
	testenv.Equal(t, "trees", ids, s.IDs)
}

func TestAnUnchangedSourceCostsOneRequest(t *testing.T) {
	for _, path := range []string{sourcetest.ArcGIS, sourcetest.File} {
		s, c := sourcetest.New(t, 35), new(client)
		s.Edit(func() { s.Edited = 1 })
		r, err := c.fetch(t, s.URL+path)
		testenv.Must(t, err)
		c.revision = r.Revision
		s.Requests()
		r, err = c.fetch(t, s.URL+path)
		testenv.Must(t, err)
		testenv.Equal(t, "file and requests", fmt.Sprint(r.Path, len(s.Requests())), "1")
		s.Edit(func() { s.Edited = 2 })
		r, err = c.fetch(t, s.URL+path)
		testenv.Must(t, err)
		testenv.Equal(t, "fetched again", r.Path != "", true)
	}
}

func TestATimeOfLastEditIsTrustedOnlyIfItIsTheSameAndPast(t *testing.T) {
	s, c := sourcetest.New(t, 3), new(client)
	fetches := func(modified time.Time) bool {
		s.Edit(func() {
			s.Hook = func(w http.ResponseWriter, _ *http.Request, _ int) bool {
				w.Header().Set("Last-Modified", modified.UTC().Format(http.TimeFormat))
				return false
			}
		})
		r, err := c.fetch(t, s.URL+sourcetest.File)
		testenv.Must(t, err)
		c.revision = r.Revision
		return r.Path != ""
	}
	past, coming := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	got := []bool{fetches(past), fetches(past), fetches(past.Add(-time.Hour)), fetches(coming), fetches(coming)}
	testenv.Equal(t, "fetches", got, []bool{true, false, true, true, true})
}

func TestAFileIsWholeOrRefused(t *testing.T) {
	cut := func(s *server) {
		s.Hook = func(w http.ResponseWriter, _ *http.Request, _ int) bool {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprintln(w, "id,code")
			return true
		}
	}
	for refusal, fault := range map[string]func(*server){
		"was cut": cut, "is empty": answer(every, 200, ""), "a web page": answer(every, 200, "<!DOCTYPE html><p>Log in</p>"),
		"404 Not Found": answer(every, 404, ""), "206 Partial": answer(every, 206, "id,code\n"),
	} {
		t.Run(refusal, func(t *testing.T) {
			t.Parallel()
			s := sourcetest.New(t, 3)
			s.Edit(func() { fault(s) })
			if _, err := new(client).fetch(t, s.URL+sourcetest.File); err == nil || !strings.Contains(err.Error(), refusal) {
				t.Errorf("got the error %v", err)
			}
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	s := sourcetest.New(t, 3)
	var times []time.Time
	wait := "1"
	s.Edit(func() {
		s.Hook = func(w http.ResponseWriter, _ *http.Request, page int) bool {
			times = append(times, time.Now())
			if page == 2 {
				return false
			}
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}
	})
	_, err := new(client).fetch(t, s.URL+sourcetest.File)
	testenv.Must(t, err)
	s.Edit(func() { wait = "86400" })
	_, err = new(client).fetch(t, s.URL+sourcetest.File)
	if len(times) != 3 || times[1].Sub(times[0]) < time.Second || !strings.Contains(fmt.Sprint(err), "pause of 24h") {
		t.Errorf("the requests came at %v, and ended in %v", times, err)
	}
}

func TestCredentialsGoOnlyToTheirHost(t *testing.T) {
	s, other := sourcetest.New(t, 3), sourcetest.New(t, 3)
	s.Edit(func() {
		s.Hook = func(w http.ResponseWriter, r *http.Request, _ int) bool {
			http.Redirect(w, r, other.URL+sourcetest.File, http.StatusFound)
			return true
		}
	})
	c := &client{variables: map[string]string{"token_127_0_0_1": "sesame-1", "query_127_0_0_1": "k=sesame-2"}}
	_, err := c.fetch(t, s.URL+sourcetest.File)
	testenv.Must(t, err)
	own, passedOn := s.Requests()[0], other.Requests()[0]
	testenv.Equal(t, "its own", own.Header.Get("Authorization")+" "+own.URL.RawQuery, "Bearer sesame-1 k=sesame-2")
	if seen := fmt.Sprint(passedOn.URL, passedOn.Header); strings.Contains(seen, "sesame") {
		t.Errorf("the other server saw %s", seen)
	}
}

func TestNoTwoHostsShareAVariable(t *testing.T) {
	owners := map[string]string{}
	for _, host := range []string{"a.b.example.org", "a-b.example.org", "a_b.example.org", "a..b.example.org", "a--b.example.org"} {
		env := new(client).env()
		env.Setting = func(key string) string {
			if owners[key] != "" {
				t.Errorf("%s and %s share %s", owners[key], host, key)
			}
			owners[key] = host
			return ""
		}
		_, err := source.Open(source.Spec{Address: "https://" + host + "/trees.csv"}, env) // It sends no request.
		testenv.Must(t, err)
	}
	testenv.Equal(t, "owner", owners["token_a__b_example_org"], "a-b.example.org")
}

func TestErrorsHaveNoSecretAndNoPrivateAddress(t *testing.T) {
	t.Parallel()
	s := sourcetest.New(t, 3)
	s.Edit(func() {
		s.Hook = func(w http.ResponseWriter, r *http.Request, _ int) bool {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintln(w, "no entry to", r.Host, r.URL, "for", r.Header.Get("Authorization"), "at host=db.corp 10.1.2.3")
			return true
		}
	})
	host := strings.TrimPrefix(s.URL, "http://")
	for _, address := range []string{
		s.URL + sourcetest.ArcGIS + "?token=sesame", "http://me:sesame@" + host + sourcetest.OGCAPI, s.URL + "/api?sig=sesame",
		"http://me:ses%ame@" + host, "ftp://me:sesame@" + host, "PG:host=127.0.0.1 password=sesame",
		"postgresql://me:sesame@" + host + "/corp?connect_timeout=1", "postgresql://me:sesame@" + host + "/corp?sslmode=x",
	} {
		c := &client{variables: map[string]string{"token_127_0_0_1": "open-sesame"}}
		_, err := c.fetch(t, address)
		said := fmt.Sprint(err, c.notes)
		for _, secret := range []string{"sesame", "ses%ame", "bWU6c2VzYW1l", "127.0.0.1", "corp", "10.1.2.3"} {
			if err == nil || strings.Contains(said, secret) {
				t.Errorf("%s gives %s", address, said)
			}
		}
	}
	_, err := new(client).fetch(t, s.URL+sourcetest.File)
	testenv.Fails(t, err, fs.ErrPermission, "PORTOLAN_TOKEN_")
}

func TestAnAcceptedSourceReachesNoPrivateHost(t *testing.T) {
	s := sourcetest.New(t, 3)
	from, err := source.Open(source.Spec{Address: s.URL + sourcetest.File, Accepted: true}, new(client).env())
	testenv.Must(t, err)
	_, err = from.Fetch(t.Context(), t.TempDir(), "trees", "")
	testenv.Fails(t, err, backend.ErrInvalid, "private host")
	testenv.Equal(t, "requests", len(s.Requests()), 0)
}

func TestOnlyAWholePublicAddressCanBeAccepted(t *testing.T) {
	for f, acceptable := range map[*backend.Fetch]bool{
		{Kind: "file", Address: "https://data.example.org/trees.csv"}:                true,
		{Kind: "file", Address: "s3://city/trees.csv"}:                               true,
		{Kind: "file", Address: "https://data.example.org/trees.csv", Partial: true}: false,
		{Kind: "file", Address: "s3://city/trees.csv?endpoint=http://127.0.0.1:1"}:   false,
		{Kind: "file", Address: "file:///trees.csv"}:                                 false,
		{Kind: "file", Address: "/trees.csv"}:                                        false,
		{Kind: "file", Address: "http://[::ffff:10.0.0.1]/trees.csv"}:                false,
		{Kind: "wfs", Address: "http://gis.internal/wfs"}:                            false,
		{Kind: "postgis", Address: "postgresql://db.example.org/gis"}:                false,
		{Kind: "postgis", Address: "https://db.example.org/gis"}:                     false,
	} {
		f.Name = "trees.csv"
		sources, err := source.Of(t.TempDir(), "trees", []backend.Asset{{Name: f.Name, Fetched: *f}}) // It sends no request.
		testenv.Must(t, err)
		testenv.Equal(t, f.Address+" once accepted", sources[0].Refusal("trees", true) == nil, acceptable)
		_, isGuard := errors.AsType[*backend.Refusal](sources[0].Refusal("trees", false))
		testenv.Equal(t, f.Address+" before", isGuard, acceptable)
	}
}

func TestAVersionHasOnlyTheParametersThatAreKnownToBeHarmless(t *testing.T) {
	for address, want := range map[string]string{
		"https://example.org/wfs?map=trees&service=WFS": "https://example.org/wfs?map=trees&service=WFS false",
		"https://example.org/wfs?map=trees&k=sesame":    "https://example.org/wfs true",
	} {
		f := (&source.Result{Spec: source.Spec{Address: address}}).Fetch()
		testenv.Equal(t, "address", fmt.Sprint(f.Address, " ", f.Partial), want)
	}
}

func FuzzSpool(f *testing.F) {
	path := filepath.Join(f.TempDir(), "seed")
	w, err := spool.Create(path)
	testenv.Must(f, err)
	testenv.Must(f, errors.Join(w.Add([]spool.Value{{Name: "a", Text: []byte("1")}}, nil), w.Finish(), w.Close()))
	seed, err := os.ReadFile(path)
	testenv.Must(f, err)
	f.Add(seed)
	f.Add(seed[2:])
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "rows")
		testenv.Must(t, os.WriteFile(path, data, 0o666))
		table, err := spool.Open(t.Context(), path, rows.Options{})
		if err == nil {
			defer table.Close()
			err = table.Read(t.Context(), func(arrow.RecordBatch) error { return nil })
		}
		if err != nil && !errors.Is(err, backend.ErrInvalid) {
			t.Error(err)
		}
	})
}

func TestAWFSLosesNoProperty(t *testing.T) {
	needsGDAL(t, sourcetest.WFS)
	s := sourcetest.New(t, 1)
	s.Edit(func() {
		answer(every, 200, `<?xml version="1.0" encoding="ISO-8859-1"?><FeatureCollection numberMatched="1"><member>
			<trees gml:id="trees.fid--1a"><gml:boundedBy><gml:Envelope><gml:lowerCorner>1 2</gml:lowerCorner></gml:Envelope></gml:boundedBy>
			<crown><gml:Point gml:id="p"><gml:pos>1 2</gml:pos></gml:Point></crown>
			<at><gml:Point><gml:pos>52.00048828125 5.0009765625</gml:pos></gml:Point></at>
			<code>00001</code><height uom="m" xsi:nil="true"/><name>Ch`+"\xea"+`ne</name><name>Oak</name>
			<owner><Person><number>007</number></Person></owner></trees></member></FeatureCollection>`)(s)
	})
	r, err := new(client).fetch(t, s.URL+sourcetest.WFS)
	testenv.Must(t, err)
	read(t, r)
	table, err := spool.Open(t.Context(), r.Path, rows.Options{})
	testenv.Must(t, err)
	defer table.Close()
	got := fmt.Sprint(r.Key)
	testenv.Must(t, table.Read(t.Context(), func(batch arrow.RecordBatch) error {
		for i, column := range batch.Columns()[:batch.NumCols()-1] {
			got += " " + batch.ColumnName(i) + "=" + column.ValueStr(0)
		}
		return nil
	}))
	testenv.Equal(t, "key and values", got, `[] code=00001 height=(null) crown=<gml:Point><gml:pos>1 2</gml:pos></gml:Point> `+
		`height_uom=m name=["Chêne","Oak"] owner_number=007`)
}
