package server_test

import (
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/server"
	"portolan/internal/server/access"
	"portolan/internal/test/issuertest"
	"portolan/internal/test/testenv"
)

// tokens returns the gate of a file with that text. The issuer may be empty.
func tokens(t *testing.T, text, issuer string) *access.Gate {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{"tokens": text})
	gate, err := access.Open(t.Context(), access.Options{
		File: filepath.Join(dir, "tokens"), Issuer: issuer, Audience: issuertest.Audience, Log: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	return gate
}

const makeNamespace = "POST " + v1 + "namespaces"

func TestTokens(t *testing.T) {
	known := tokens(t, "\ufeff# the team\r\nREAD\treader # the web map\r\n\r\nwrite writer\r\nbare\r\n", "")
	s := serve(t, "nessie", nil, server.Options{Access: known})
	s.publish(1)
	for header, want := range map[string]string{
		"": "401 401 401 401", "Bearer write": "401 401 401 401", "writer": "401 401 401 401", "Bearer reader": "200 200 200 403",
		"Basic dTpyZWFkZXI=": "200 200 200 403", "bearer writer": "200 200 200 400", "Bearer bare": "200 200 200 400",
	} {
		c := s.with("Authorization", header)
		s.expect(header, fmt.Sprint(c.call("GET /api/v2/config", "").status, c.call("GET /catalog.json", "").status,
			c.call("POST "+trees+"main/contents", wanting).status, c.call(makeNamespace, "{}").status), want)
	}
	s.expect("bodies", s.call(makeNamespace, "{}").refusal()+s.with("Authorization", "Bearer reader").call("DELETE "+trees+"x", "").refusal(), "401 NotAuthorizedException403 FORBIDDEN")
	s.expect("health", s.call("GET /health", "").status, 200)
}

func TestOpenAddressNeedsTokens(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := server.Listen(nil, server.Options{Address: address})
		testenv.Fails(t, err, backend.ErrInvalid, "--token-file")
	}
}

func zipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	must(t, errors.Join(err, w.Close()))
	return out.String()
}

func TestGuardsChangeNothing(t *testing.T) {
	const body = `{"namespace": ["ns"]}`
	s, readOnly := serve(t, "nessie", nil, server.Options{}), serve(t, "nessie", nil, server.Options{ReadOnly: true})
	origin, gzipped, huge := s.head("main"), s.with("Content-Encoding", "gzip"), body+strings.Repeat(" ", limits.RequestBytes)
	for what, c := range map[string][2]int{
		"read-only":      {readOnly.call(makeNamespace, body).status, 403},
		"another host":   {s.with("Host", "rebound.example").call("GET /api/v2/config", "").status, 403},
		"another site":   {s.with("Origin", "https://pages.example").call(makeNamespace, body).status, 403},
		"large":          {s.with("Expect", "100-continue").call(makeNamespace, huge).status, 413},
		"large unzipped": {gzipped.call(makeNamespace, zipped(t, huge)).status, 413},
		"not gzip":       {gzipped.call(makeNamespace, body).status, 400},
		"more after it":  {s.call(makeNamespace, body+"}").status, 400},
	} {
		s.expect(what, c[0], c[1])
	}
	s.expect("heads", s.head("main")+readOnly.head("main"), origin+origin)
	gzipped.ok(makeNamespace, zipped(t, body))
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"key":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	s := serve(t, "iceberg", nil, server.Options{Cert: dir + "/cert", Key: dir + "/key"})
	s.client = lender.Client()
	s.expect("its own address", s.ok("GET /iceberg/v1/config", "").at("overrides/uri"), "https"+strings.TrimPrefix(s.url, "https")+"/iceberg/")
}
