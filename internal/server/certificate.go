package server

import (
	"crypto/tls"
	"sync/atomic"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// certificate is a TLS certificate that can be replaced while connections stay open.
type certificate struct {
	certFile, keyFile string
	pair              atomic.Pointer[tls.Certificate]
}

// load reads the files. If it fails, the last certificate stays in use.
func (c *certificate) load() error {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fault.Errorf(backend.ErrInvalid,
			"%q and %q are not a certificate and its key (%v); give --tls-cert and --tls-key two PEM files",
			c.certFile, c.keyFile, err)
	}
	c.pair.Store(&pair)
	return nil
}

func (c *certificate) config() *tls.Config {
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.pair.Load(), nil }
	return &tls.Config{GetCertificate: current, MinVersion: tls.VersionTLS12}
}
