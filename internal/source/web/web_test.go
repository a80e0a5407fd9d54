package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/source/web"
	"portolan/internal/test/testenv"
)

// get returns the text that a server of the test's own sends.
func get(t *testing.T, handler http.HandlerFunc) (string, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	address, err := url.Parse(server.URL)
	testenv.Must(t, err)
	client := web.New(address, web.Credentials{}, false)
	defer client.Close()
	return web.Get(t.Context(), client, web.Request{URL: address}, web.JSON[string])
}

func TestRetryAfterIsHonoured(t *testing.T) {
	var times []time.Time
	busyOnce := func(wait string) http.HandlerFunc {
		times = nil
		return func(w http.ResponseWriter, _ *http.Request) {
			times = append(times, time.Now())
			if len(times) == 1 {
				w.Header().Set("Retry-After", wait)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprintln(w, "\ufeff\"trees\"")
		}
	}
	text, err := get(t, busyOnce("1"))
	testenv.Must(t, err)
	if text != "trees" || len(times) != 2 || times[1].Sub(times[0]) < time.Second {
		t.Errorf("the requests came at %v, and gave %q", times, text)
	}
	_, err = get(t, busyOnce("86400"))
	if len(times) != 1 || !strings.Contains(fmt.Sprint(err), "pause of 24h") {
		t.Errorf("the requests came at %v, and ended in %v", times, err)
	}
}

func TestARefusalHasTheServersWordsWithoutMarkup(t *testing.T) {
	_, err := get(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<style>p {}</style><p>No such\n<b>layer</b></p>", http.StatusNotFound)
	})
	testenv.Fails(t, err, backend.ErrNotFound, "404 Not Found (No such layer)")
	testenv.Equal(t, "a word that is cut", web.Clip(strings.Repeat("a", 295)+" sesame"), strings.Repeat("a", 295)+" ...")
}

func TestParametersKeepTheirSpelling(t *testing.T) {
	address, err := url.Parse("https://me:sesame@example.org/wfs?Map=a%2Fb&api%4Bey=sesame&COUNT=1&sig=x#part")
	testenv.Must(t, err)
	plain, secrets := web.WithoutSecrets(address)
	testenv.Equal(t, "secrets", secrets, []string{"api%4Bey=sesame", "sig=x"})
	testenv.Equal(t, "address", web.With(plain, "count", "", "where", "a = 1").String(), "https://example.org/wfs?Map=a%2Fb&where=a%20%3D%201")
	testenv.Equal(t, "map", web.Param(plain, "map"), "a/b")
}

func TestAPrivateHostIsKnownByItsSpelling(t *testing.T) {
	for host, want := range map[string]bool{
		"gis": true, "GIS.Internal.": true, "10.1.2.3": true, "::ffff:192.168.0.1": true, "100.64.0.1": true, "127.1": true,
		"gis.example.org": false, "internal.example.org": false, "203.0.113.7": false,
	} {
		testenv.Equal(t, host, web.IsPrivate(host), want)
	}
}
