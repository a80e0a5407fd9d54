// Package server serves a catalog over HTTP: the Iceberg REST API, Nessie's API, and
// the static STAC tree.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/server/access"
	"portolan/internal/server/facade"
)

// DefaultAddress is loopback, on Nessie's port.
const DefaultAddress = "127.0.0.1:19120"

// The time-outs.
const (
	headerTime  = 10 * time.Second
	bodyTime    = time.Minute
	readingTime = time.Minute // This bounds the work of a request that changes nothing.
	// This bounds a request that writes, which may have to upload.
	writingTime  = 10 * time.Minute
	stallTime    = time.Minute // A client has this long to take more of a reply.
	idleTime     = 2 * time.Minute
	shutdownTime = 10 * time.Second
)

// Options says how to serve.
type Options struct {
	Address   string
	Access    *access.Gate // If Access is nil, anybody is let in.
	Open      bool         // Open allows that on an address other than loopback.
	ReadOnly  bool
	Cert, Key string // These are the PEM files for TLS.
	Log       *slog.Logger
	// At each signal from Reload, the tokens and the certificate are read again.
	Reload <-chan os.Signal
}

// Server is listening, and answers once it is run.
type Server struct {
	URL string

	http        *http.Server
	listener    net.Listener
	handler     *handler
	certificate *certificate // It is nil without TLS.
}

// Listen takes the address, unless that would not be safe.
func Listen(catalog *facade.Catalog, opts Options) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", opts.Address)
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid, "%q is not an address to listen on (%v); write it as %s",
			opts.Address, err, DefaultAddress)
	}
	if !address.IP.IsLoopback() && opts.Access == nil && !opts.Open {
		return nil, fault.Errorf(backend.ErrInvalid,
			"other machines can reach %s, so it needs --token-file; to let anybody in, add --no-auth", opts.Address)
	}
	scheme := "http"
	s := &Server{http: &http.Server{
		ReadHeaderTimeout: headerTime,
		IdleTimeout:       idleTime,
		MaxHeaderBytes:    limits.HeaderBytes,
		ErrorLog:          slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
	}}
	if opts.Cert != "" || opts.Key != "" {
		s.certificate = &certificate{certFile: opts.Cert, keyFile: opts.Key}
		if err := s.certificate.load(); err != nil {
			return nil, err
		}
		scheme, s.http.TLSConfig = "https", s.certificate.config()
	} else if opts.Access != nil && !address.IP.IsLoopback() {
		opts.Log.Warn("tokens travel in the clear; use --tls-cert and --tls-key, or a proxy that has TLS")
	}
	s.listener, err = net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.handler = newHandler(catalog, opts, s.certificate)
	s.http.Handler = s.handler
	s.URL = scheme + "://" + s.listener.Addr().String()
	return s, nil
}

// Run answers requests until ctx ends, and then lets those that are under way finish.
func (s *Server) Run(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { s.reloadWhenTold(ctx) })
	background.Go(func() { s.handler.catalog.Follow(ctx) })
	stopped := make(chan error, 1)
	go func() {
		if s.http.TLSConfig != nil {
			stopped <- s.http.ServeTLS(s.listener, "", "")
		} else {
			stopped <- s.http.Serve(s.listener)
		}
	}()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
	defer cancel()
	err := s.http.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		// A change is all or nothing, so cutting it off is safe.
		return s.http.Close()
	}
	return err
}

func (s *Server) reloadWhenTold(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.handler.Reload:
			s.reload()
		}
	}
}

// reload touches no connection, so requests that are under way go on.
func (s *Server) reload() {
	if s.handler.Access != nil {
		s.handler.Access.Reload()
	}
	if s.certificate != nil {
		if err := s.certificate.load(); err != nil {
			s.handler.Log.Error("the last certificate stays in use", "error", err.Error())
			return
		}
	}
	s.handler.Log.Info("reloaded")
}
