package access_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/server/access"
	"portolan/internal/server/httpjson"
	"portolan/internal/test/issuertest"
	"portolan/internal/test/testenv"
)

type gate struct {
	*access.Gate
	t    *testing.T
	file string
	log  *bytes.Buffer
}

func open(t *testing.T, text string, opts access.Options) (g gate, err error) {
	g = gate{t: t, file: filepath.Join(t.TempDir(), "tokens"), log: new(bytes.Buffer)}
	g.write(text)
	opts.File, opts.Log = g.file, slog.New(slog.NewTextHandler(g.log, nil))
	g.Gate, err = access.Open(t.Context(), opts)
	return g, err
}

func (g gate) write(text string) { testenv.Must(g.t, os.WriteFile(g.file, []byte(text), 0o600)) }

// who prints a token's caller, or the status of its refusal.
func (g gate) who(token string) string {
	r := httptest.NewRequest("GET", "/", nil)
	r.Header.Set("Authorization", "Bearer "+token)
	caller, err := g.Identify(r)
	if err != nil {
		return fmt.Sprint(httpjson.Status(err))
	}
	return fmt.Sprint(caller)
}

func (g gate) expect(want map[string]string) {
	g.t.Helper()
	for token, caller := range want {
		testenv.Equal(g.t, token, g.who(token), caller)
	}
}

func TestLines(t *testing.T) {
	g, err := open(t, "bare==\nread r name=Web%20map # a comment\nwrite named name=gis\nwrite w name=etl refs=dev,etl/*", access.Options{})
	testenv.Must(t, err)
	g.expect(map[string]string{"bare==": "{ [*]}", "r": "{Web map []}", "named": "{gis [*]}", "w": "{etl [dev etl/*]}", "": "401", "etl": "401"})

	for _, text := range []string{
		"", "# none", "admin secret", "secret read", "read:secret", "read", "write two secret", `write "secret"`,
		"read secret\nwrite secret", "write secret refs=a\nwrite secret refs=b", "write secret refs=", "write secret refs=dev, etl",
		"write secret ref=dev", "write secret refs=a refs=b", "write secret refs=dev,", "write secret refs=a?", "read secret refs=dev",
		"write name=secret refs=dev", "write secret name=etl\nrefs=dev", "secret refs=dev", "write secret name=a%0Ab", "write oidc",
		"write oidc refs=dev", "read oidc sub=secret", "write a refs=dev\nwrite secret name=cut",
		"[secret]\nread a\n", "secret:\nread a\n", "-----\nread a\n", "Analysts\nread a name=web\n",
	} {
		_, err := open(t, text, access.Options{})
		testenv.Fails(t, err, backend.ErrInvalid, "tokens, line ")
		testenv.Equal(t, "the error shows the token", strings.Contains(err.Error(), "secret"), false)
	}
}

func TestFileIsFollowed(t *testing.T) {
	g, err := open(t, "write old\nread kept", access.Options{})
	testenv.Must(t, err)
	g.write("write new refs=dev\nread kept")
	g.expect(map[string]string{"old": "401", "new": "{ [dev]}", "kept": "{ []}"})

	g.write("wirte x\nwrite added\nread kept\n")
	g.expect(map[string]string{"new": "401", "added": "401", "x": "401", "kept": "{ []}"})
	testenv.Fails(t, g.Broken(), backend.ErrInvalid, "line 1")
	testenv.Equal(t, "errors logged", strings.Count(g.log.String(), "level=ERROR"), 1)
	testenv.Must(t, g.Closed())

	g.write("read kept\nwrite latin name=caf\xe9\n")
	g.expect(map[string]string{"latin": "401", "kept": "{ []}"})
	testenv.Fails(t, g.Broken(), backend.ErrInvalid, "line 2 is not UTF-8")

	testenv.Must(t, os.Remove(g.file))
	g.expect(map[string]string{"kept": "401"})
	testenv.Fails(t, g.Closed(), backend.ErrNotFound, "no token is in force")

	g.write("write added\n")
	g.expect(map[string]string{"added": "{ [*]}", "kept": "401"})
	testenv.Must(t, g.Broken())

	// Neither the size nor the time of the file shows this edit.
	info, err := os.Stat(g.file)
	testenv.Must(t, err)
	g.write("write other\n")
	testenv.Must(t, os.Chtimes(g.file, info.ModTime(), info.ModTime()))
	g.Reload()
	g.expect(map[string]string{"added": "401", "other": "{ [*]}"})
}

func TestHalfAFileOpensNothing(t *testing.T) {
	g, err := open(t, "read kept\nwrite revoked\n", access.Options{})
	testenv.Must(t, err)
	const line = "write token name=etl refs=main-fix"
	for end := 1; end <= len(line); end++ {
		g.write("read kept\n" + line[:end])
		g.expect(map[string]string{"kept": "{ []}", "revoked": "401", "token": "401", "tok": "401", "wri": "401"})
	}
	g.write("read kept\n" + line + "\n")
	g.expect(map[string]string{"token": "{etl [main-fix]}"})
}

const rules = `write static
read oidc groups=gis
write oidc groups=gis email=lead@example.org
write oidc realm_access.roles=Data%20jobs refs=etl/*
write oidc scope=catalog:dev refs=dev
write oidc sub=robot name=nightly refs=nightly
`

type claims = issuertest.Claims

func TestOIDC(t *testing.T) {
	issuer, stranger := issuertest.Start(t), issuertest.Start(t)
	g, err := open(t, rules, access.Options{Issuer: issuer.URL, Audience: issuertest.Audience})
	testenv.Must(t, err)
	gis, past := []string{"all", "gis"}, time.Now().Add(-time.Minute).Unix()
	for want, all := range map[string][]claims{
		"{u1 []}": {
			{"groups": gis}, {"groups": "gis", "aud": []string{"other", "portolan"}}, {"groups": gis, "preferred_username": "nightly"},
			{"groups": gis, "email": "lead@example.org"}, {"groups": gis, "email": "lead@example.org", "email_verified": false},
		},
		"{lead@example.org [*]}": {{"groups": gis, "email": "lead@example.org", "email_verified": true}},
		"{u1 [etl/* dev]}":       {{"realm_access": claims{"roles": []string{"Data jobs"}}, "scope": "openid catalog:dev"}},
		"{nightly [nightly]}":    {{"sub": "robot"}},
		"403":                    {{}, {"groups": "not gis"}, {"groups": []any{claims{}, 1}}, {"groups": gis, "sub": ""}, {"email": "lead@example.org", "email_verified": true}},
		"401": {
			{"groups": gis, "exp": past}, {"groups": gis, "exp": nil}, {"groups": gis, "aud": "other"}, {"groups": gis, "aud": nil},
			{"groups": gis, "iss": stranger.URL}, {"groups": gis, "nbf": time.Now().Add(time.Hour).Unix()}, {"groups": gis, "more": strings.Repeat("x", 64<<10)},
		},
	} {
		for _, c := range all {
			testenv.Equal(t, fmt.Sprintf("%.200v", c), g.who(issuer.Token(c)), want)
		}
	}
	body := strings.Split(issuer.Token(claims{"groups": gis}), ".")[1]
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + body + "."
	g.expect(map[string]string{unsigned: "401", "a.b.c": "401", "static": "{ [*]}"})

	asked, start := issuer.Requests.Load(), time.Now()
	for range 20 {
		testenv.Equal(t, "another's key", g.who(stranger.Token(claims{"groups": gis, "iss": issuer.URL})), "401")
	}
	testenv.Equal(t, "unknown keys are not passed on", issuer.Requests.Load()-asked <= 1+int64(time.Since(start).Seconds()), true)
}

func TestIssuerComesAndGoes(t *testing.T) {
	issuer := issuertest.Start(t)
	issuer.Down.Store(true)
	g, err := open(t, rules, access.Options{Issuer: issuer.URL, Audience: issuertest.Audience, NameClaim: "upn"})
	testenv.Must(t, err)
	first := issuer.Token(claims{"groups": "gis", "upn": "analyst"})
	g.expect(map[string]string{first: "503", "static": "{ [*]}"})
	issuer.Down.Store(false)
	g.Reload()
	g.expect(map[string]string{first: "{analyst []}"})
	issuer.Down.Store(true)
	g.Reload()
	g.expect(map[string]string{first: "{analyst []}"})
	issuer.Down.Store(false)
	issuer.Rotate()
	g.Reload()
	g.expect(map[string]string{first: "401", issuer.Token(claims{"groups": "gis"}): "{u1 []}"})
}

func TestIssuerMustBeSound(t *testing.T) {
	issuer := issuertest.Start(t)
	for words, opts := range map[string]access.Options{
		"https":           {Issuer: "ftp://127.0.0.1", Audience: "a"},
		"--oidc-audience": {Issuer: issuer.URL},
		"calls itself":    {Issuer: issuer.URL + "/", Audience: "a"},
	} {
		_, err := open(t, rules, opts)
		testenv.Fails(t, err, backend.ErrInvalid, words)
	}
}

func TestTheLogNamesAClaimThatTokensLack(t *testing.T) {
	issuer := issuertest.Start(t)
	const misspelt = "read oidc gruops=gis\nwrite oidc sub=robot\n"
	g, err := open(t, misspelt, access.Options{Issuer: issuer.URL, Audience: issuertest.Audience})
	testenv.Must(t, err)
	g.expect(map[string]string{issuer.Token(claims{"groups": "gis"}): "403"})
	for _, text := range []string{"claims_lacking=[gruops]", " groups "} {
		testenv.Equal(t, g.log.String(), strings.Contains(g.log.String(), text), true)
	}
}
