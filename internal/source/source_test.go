package source_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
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

func TestAReadingIsMadeAgainUntilItIsWhole(t *testing.T) {
	const arcgis, ogcapi, wfs = sourcetest.ArcGIS, sourcetest.OGCAPI, sourcetest.WFS
	all := []string{arcgis, ogcapi, wfs}
	editOnce := sourcetest.Replace(sourcetest.Second)
	for _, c := range []struct {
		paths []string
		sourcetest.Case
	}{
		{all, sourcetest.Whole("is edited once", editOnce)},
		{[]string{ogcapi}, sourcetest.Whole("is edited once behind cursors", editOnce, func(s *server) { s.Cursors = true })},
		{all, sourcetest.GivenUp("is edited all the time", "no whole copy", sourcetest.Replace(sourcetest.Every))},
		{all[:2], sourcetest.GivenUp("sends an empty page", "no whole copy", sourcetest.Answer(sourcetest.Later, 200, noFeatures))},
		{all[:2], sourcetest.GivenUp("sends only empty pages", "no whole copy", sourcetest.Answer(sourcetest.Every, 200, noFeatures))},
		{all, sourcetest.Whole("swaps its axes", func(s *server) { s.OwnCRS, s.SwapsAxes = true, true })},
		{[]string{ogcapi}, sourcetest.Refused("swaps axes that could be either", "--axes swap", func(s *server) { s.SwapsAxes = true })},
	} {
		for _, path := range c.paths {
			fetch := func(t *testing.T, s *server) (string, error) {
				sourcetest.NeedsGDAL(t, path)
				r, err := new(client).fetch(t, s.URL+path)
				if err != nil {
					return "", err
				}
				return r.Path, nil
			}
			c := c.Case
			c.Name += path
			c.Run(t, fetch)
		}
	}
}

const noFeatures = `{"type": "FeatureCollection", "features": []}`

func TestALandingPageLeadsToItsOnlyCollection(t *testing.T) {
	s := sourcetest.New(t, 3)
	r, err := new(client).fetch(t, s.URL+"/api")
	testenv.Must(t, err)
	testenv.Equal(t, "kind and layer", r.Kind+" "+r.Layer, "ogcapi trees")
	testenv.Equal(t, "trees", sourcetest.Trees(t, r.Path), s.IDs)
}

func TestThePublisherSettlesTheAxes(t *testing.T) {
	s := sourcetest.New(t, 3)
	s.Edit(func() { s.SwapsAxes = true })
	r, err := (&client{Spec: source.Spec{Axes: "swap"}}).fetch(t, s.URL+sourcetest.OGCAPI)
	testenv.Must(t, err)
	testenv.Equal(t, "trees", sourcetest.Trees(t, r.Path), s.IDs)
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
	testenv.Slow(t) // Most of these are tried again, after pauses.
	cut := func(s *server) {
		s.Hook = func(w http.ResponseWriter, _ *http.Request, _ int) bool {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprintln(w, "id,code")
			return true
		}
	}
	for refusal, fault := range map[string]func(*server){
		"was cut": cut, "is empty": sourcetest.Answer(sourcetest.Every, 200, ""), "a web page": sourcetest.Answer(sourcetest.Every, 200, "<!DOCTYPE html><p>Log in</p>"),
		"404 Not Found": sourcetest.Answer(sourcetest.Every, 404, ""), "206 Partial": sourcetest.Answer(sourcetest.Every, 206, "id,code\n"),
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
	testenv.Must(f, w.Add([]spool.Value{{Name: "a", Text: []byte("1")}}, nil))
	testenv.Must(f, w.Finish())
	testenv.Must(f, w.Close())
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
