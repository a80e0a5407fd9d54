package app_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"portolan/cmd/portolan/app"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// startServer serves a new catalog that has the collection parks. It returns the server's address, and its log.
func startServer(t *testing.T, dir, backend string, flags ...string) (string, <-chan string) {
	testenv.Must(t, fixture.Table{Rows: 3}.Write(dir+"/p.parquet"))
	testenv.WriteTree(t, dir, map[string]string{"tokens": "write secret name=gis\n"})
	for _, line := range []string{"init --backend " + backend, "publish parks " + dir + "/p.parquet"} {
		code, _, stderr := run(append(strings.Fields(line), "--catalog", dir+"/city")...)
		testenv.Equal(t, stderr, code, 0)
	}
	ctx, stop := context.WithCancel(context.Background())
	out, stdout := io.Pipe()
	errOut, stderr := io.Pipe()
	ended, log := make(chan int), make(chan string, 1000)
	go func() {
		for lines := bufio.NewScanner(errOut); lines.Scan(); {
			log <- lines.Text()
		}
	}()
	go func() {
		args := []string{"portolan", "serve", "--json", "--catalog", dir + "/city", "--listen", "127.0.0.1:0", "--token-file", dir + "/tokens"}
		ended <- app.Run(ctx, append(args, flags...), nil, stdout, stderr)
	}()
	t.Cleanup(func() {
		stop()
		testenv.Equal(t, "the server's exit code", <-ended, 0)
	})
	var reply struct{ Data struct{ URL string } }
	testenv.Must(t, json.NewDecoder(out).Decode(&reply))
	go func() { _, _ = io.Copy(io.Discard, out) }()
	return reply.Data.URL, log
}

func TestReleaseStatement(t *testing.T) {
	for _, backend := range []string{"iceberg", "nessie"} {
		dir := t.TempDir()
		url, _ := startServer(t, dir, backend)
		for script, want := range map[string]string{
			"CONNECT TO " + url + " USING token = secret; RELEASE DRY parks VERSION 3.0.0": "Would release parks 3.0.0 on main, with 3 rows.",
			"RELEASE portolake.parks MESSAGE 'none' ALLOW break AND empty":                 "Nothing has changed: parks stays at 1.0.0",
			"RELEASE parks ALLOW everything":                                               "syntax error at line 1, column 21",
			"RELEASE parks ON main~1":                                                      "only a branch can be changed",
		} {
			_, stdout, stderr := run("sql", "--catalog", dir+"/city", script)
			testenv.Equal(t, script+": "+stdout+stderr, strings.Contains(stdout+stderr, want), true)
		}
	}
}

func TestLogShowsTheCommitter(t *testing.T) {
	dir := t.TempDir()
	url, _ := startServer(t, dir, "nessie")
	request, err := http.NewRequest("POST", url+"/iceberg/v1/main/namespaces", strings.NewReader(`{"namespace": ["ns"]}`))
	testenv.Must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer secret"}, "Nessie-Commit-Authors": {"another"}}
	response, err := http.DefaultClient.Do(request)
	testenv.Must(t, err)
	testenv.Must(t, response.Body.Close())
	for want, args := range map[string][]string{
		"another (by gis)": {"log"}, `"committer": "gis",`: {"log", "--json"}, `"committer": "gis"`: {"sql", "SHOW LOG", "--json"},
	} {
		_, stdout, _ := run(append(args, "--catalog", dir+"/city")...)
		testenv.Equal(t, stdout, strings.Contains(stdout, want), true)
	}
}

// writeCertificate writes a certificate for loopback, and has a pool trust it.
func writeCertificate(t *testing.T, dir string, serial int64, pool *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	testenv.Must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testenv.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testenv.Must(t, err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	pool.AppendCertsFromPEM(cert)
	testenv.WriteTree(t, dir, map[string]string{"cert": string(cert), "key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))})
}

func TestHangUpReloadsAndSparesRequests(t *testing.T) {
	dir, pool := t.TempDir(), x509.NewCertPool()
	writeCertificate(t, dir, 1, pool)
	url, log := startServer(t, dir, "nessie", "--tls-cert", dir+"/cert", "--tls-key", dir+"/key")
	dial := func() *tls.Conn {
		c, err := tls.Dial("tcp", strings.TrimPrefix(url, "https://"), &tls.Config{RootCAs: pool})
		testenv.Must(t, err)
		return c
	}
	hangUp := func(until string) int64 {
		testenv.Must(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
		for !strings.Contains(<-log, until) {
			continue
		}
		c := dial()
		defer c.Close()
		return c.ConnectionState().PeerCertificates[0].SerialNumber.Int64()
	}

	const body = `{"namespace": ["ns"]}`
	underWay := dial()
	defer underWay.Close()
	replies := bufio.NewReader(underWay)
	status := func() int {
		response, err := http.ReadResponse(replies, nil)
		testenv.Must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	fmt.Fprintf(underWay, "POST /iceberg/v1/main/namespaces HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	testenv.Equal(t, "the request has begun", status(), 100)

	writeCertificate(t, dir, 2, pool)
	testenv.WriteTree(t, dir, map[string]string{"tokens": "write other\n"})
	testenv.Equal(t, "the new certificate", hangUp("reloaded"), int64(2))
	testenv.WriteTree(t, dir, map[string]string{"key": "half"})
	testenv.Equal(t, "the last sound certificate", hangUp("the last certificate stays"), int64(2))

	fmt.Fprintf(underWay, "%sGET /api/v2/config HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\n\r\n", body)
	testenv.Equal(t, "the request under way, and the next with its token", fmt.Sprint(status(), status()), "200 401")
}
