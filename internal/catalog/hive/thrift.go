package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
)

// This file carries calls to a metastore. The client that iceberg-go uses has one connection,
// which is not safe for two calls at once, and no time limit.

const (
	dialTimeout = 10 * time.Second
	callTimeout = time.Minute
	defaultPort = "9083"
)

var (
	// errUnsent marks the failure of a call that has not reached the server.
	errUnsent = errors.New("not sent")
	// errUnanswered marks that of a call which may have.
	errUnanswered = errors.New("not answered")
)

// connections is a thrift.TClient that is safe for concurrent use.
type connections struct {
	addresses []string // They are tried in turn.

	mu   sync.Mutex
	idle []net.Conn
}

// parseURI reads the addresses of a metastore, which are separated by commas.
func parseURI(uri string) (addresses []string, err error) {
	for text := range strings.SplitSeq(uri, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Scheme != "thrift" || u.Hostname() == "" {
			return nil, fault.Errorf(backend.ErrInvalid, "iceberg.uri must be like thrift://HOST:9083 for a Hive metastore")
		}
		addresses = append(addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)))
	}
	return addresses, nil
}

// api returns the metastore's methods. No field holds it, so that the linker leaves out those that are not called.
func (p *connections) api() *hms.ThriftHiveMetastoreClient {
	return hms.NewThriftHiveMetastoreClient(p)
}

// Call implements thrift.TClient.
func (p *connections) Call(ctx context.Context, method string, args, result thrift.TStruct,
) (meta thrift.ResponseMeta, err error) {
	err = p.call(ctx, method, args, result)
	if errors.Is(err, errUnanswered) && repeatable(method) {
		// The server, or a firewall, may have closed the connections while they were idle.
		p.close()
		err = p.call(ctx, method, args, result)
	}
	return meta, err
}

// repeatable reports whether a call does no harm if it is made twice.
func repeatable(method string) bool {
	return strings.HasPrefix(method, "get_") || slices.Contains([]string{"check_lock", "heartbeat", "unlock"}, method)
}

func (p *connections) call(ctx context.Context, method string, args, result thrift.TStruct) error {
	conn, err := p.take(ctx)
	if err != nil {
		return fault.Errorf(errUnsent, "it cannot be reached (%w); check iceberg.uri, and that it is running", err)
	}
	_ = conn.SetDeadline(time.Now().Add(callTimeout)) // A broken connection fails below.
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	settings := &thrift.TConfiguration{MaxMessageSize: limits.DocumentBytes, TBinaryStrictRead: new(true)}
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransport(conn, conn), settings)
	_, err = thrift.NewTStandardClient(protocol, &sparse{TProtocol: protocol}).Call(ctx, method, args, result)
	if !stop() {
		return ctx.Err()
	}
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, conn)
		return nil
	}
	_ = conn.Close()
	if is[thrift.TApplicationException](err) {
		return fmt.Errorf("%s failed: %w", method, err)
	}
	return fault.Errorf(errUnanswered,
		"%s got no answer (%w); check that it is running, and takes Thrift without Kerberos or TLS", method, err)
}

func (p *connections) take(ctx context.Context) (conn net.Conn, err error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		conn, p.idle = p.idle[last], p.idle[:last]
	}
	p.mu.Unlock()
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, address := range p.addresses {
		if conn == nil {
			conn, err = dialer.DialContext(ctx, "tcp", address)
		}
	}
	return conn, err
}

// close closes the idle connections.
func (p *connections) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		_ = conn.Close() // Every call on it has had its answer.
	}
	p.idle = nil
}

// sparse leaves out a location that is empty. The generated code has no other way to say that the
// metastore should choose one.
type sparse struct {
	thrift.TProtocol
	held int16 // It is the number of the field whose value comes next, if that is a location.
}

func (s *sparse) WriteFieldBegin(ctx context.Context, name string, kind thrift.TType, number int16) error {
	if kind == thrift.STRING && strings.HasPrefix(name, "location") {
		s.held = number
		return nil
	}
	return s.TProtocol.WriteFieldBegin(ctx, name, kind, number)
}

func (s *sparse) WriteString(ctx context.Context, value string) error {
	held := s.held
	s.held = 0
	if held != 0 && value == "" {
		return nil
	}
	if held != 0 {
		if err := s.TProtocol.WriteFieldBegin(ctx, "", thrift.STRING, held); err != nil {
			return err
		}
	}
	return s.TProtocol.WriteString(ctx, value)
}

// is reports whether an error is one of the metastore's exceptions.
func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
