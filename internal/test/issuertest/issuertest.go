// Package issuertest runs an OIDC issuer on loopback.
package issuertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"portolan/internal/test/testenv"
)

// Audience is what tokens are meant for, unless their claims say otherwise.
const Audience = "portolan"

// Claims are what a token says.
type Claims = map[string]any

// Issuer runs until the test ends.
type Issuer struct {
	URL      string
	Down     atomic.Bool
	Requests atomic.Int64

	t      testing.TB
	key    *ecdsa.PrivateKey
	keyID  string
	server atomic.Pointer[oidctest.Server]
}

// Start starts an issuer.
func Start(t testing.TB) *Issuer {
	i := &Issuer{t: t}
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.Requests.Add(1)
		if i.Down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		i.server.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(running.Close)
	i.URL = running.URL
	i.Rotate()
	return i
}

// Rotate replaces the issuer's only key.
func (i *Issuer) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Must(i.t, err)
	i.key, i.keyID = key, rand.Text()
	public := oidctest.PublicKey{PublicKey: key.Public(), KeyID: i.keyID, Algorithm: oidc.ES256}
	server := &oidctest.Server{PublicKeys: []oidctest.PublicKey{public}, Algorithms: []string{oidc.ES256}}
	server.SetIssuer(i.URL)
	i.server.Store(server)
}

// Token signs claims, which replace those of a valid token for the subject "u1".
func (i *Issuer) Token(claims Claims) string {
	all := Claims{"iss": i.URL, "aud": Audience, "sub": "u1", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	data, err := json.Marshal(all)
	testenv.Must(i.t, err)
	return oidctest.SignIDToken(i.key, i.keyID, oidc.ES256, string(data))
}
