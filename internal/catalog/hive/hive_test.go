package hive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	hms "github.com/beltran/gohive/hive_metastore"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/location"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

func TestNames(t *testing.T) {
	for id, want := range map[backend.CollectionID]string{
		"parks":                "portolake.parks",
		"Transport/bike-lanes": "portolake__transport.bike_lanes",
		"a/portolake/metadata": "portolake__a__portolake.metadata",
		"cafés":                "portolake.caf_u00e9s",
	} {
		testenv.Equal(t, "name", nameOf(id).String(), want)
		for _, file := range []string{"/metadata/1.metadata.json", "/metadata/engine/1.metadata.json"} {
			got, _ := nameOf(id).collection(tables.Folder("s3://portolake/portolake", id) + file)
			testenv.Equal(t, "collection", got, id)
		}
	}
	renamed, _ := name{"portolake__a", "c"}.collection("s3://w/portolake/b/metadata/1.metadata.json")
	testenv.Equal(t, "a renamed table", renamed, "a/c")
	_, ours := name{"portolake_test", "b"}.collection("s3://w/portolake/b/metadata/1.metadata.json")
	testenv.Equal(t, "another database's table is a collection", ours, false)
}

func connect(t *testing.T, uri string) *catalog {
	opener := new(store.Opener)
	c, err := open(t.Context(), "", location.FromPath(t.TempDir()), map[string]string{"uri": uri}, opener.OpenLocation)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, c.Close()) })
	c.(*catalog).patience = patience{beat: 100 * time.Millisecond, stale: 2 * time.Second, longest: 4 * time.Second}
	return c.(*catalog)
}

func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return "thrift://" + listener.Addr().String()
}

func TestWhatIsNoMetastoreIsRefused(t *testing.T) {
	_, err := parseURI("http://127.0.0.1:9083")
	testenv.Fails(t, err, backend.ErrInvalid, "thrift://HOST:9083")
	web := listen(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_ = conn.Close()
	})
	_, err = connect(t, web).List(t.Context())
	testenv.Fails(t, err, errUnanswered, "without Kerberos or TLS")

	ctx, cancel := context.WithCancel(t.Context())
	_, err = connect(t, listen(t, func(net.Conn) { cancel() })).List(ctx)
	testenv.Fails(t, err, context.Canceled, "")
}

func metastore(t *testing.T) string {
	if os.Getenv("TEST_HIVE_URI") == "" {
		t.Skip("TEST_HIVE_URI is not set; run scripts/catalogs")
	}
	return os.Getenv("TEST_HIVE_URI")
}

func change(t *testing.T, c *catalog, base *tables.Table) (*tables.Table, error) {
	return c.Commit(t.Context(), base, "", []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"a": durable.Token()})})
}

func newTable(t *testing.T, c *catalog) *tables.Table {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	draft, err := c.Draft(t.Context(), backend.CollectionID("t"+durable.Token()), schema)
	testenv.Must(t, err)
	made, err := change(t, c, draft)
	testenv.Must(t, err)
	_, err = change(t, c, draft)
	testenv.Fails(t, err, tables.ErrRace, "")
	return made
}

func TestHiveGetsPastAKilledWriter(t *testing.T) {
	c := connect(t, metastore(t))
	base := newTable(t, c)
	killed, err := c.lock(t.Context(), nameOf(base.ID))
	testenv.Must(t, err)
	killed.forget()
	_, err = change(t, c, base)
	testenv.Must(t, err)
	// It was only asleep.
	testenv.Fails(t, killed.confirm(t.Context()), tables.ErrRace, "")
}

func TestHiveLeavesALivingWritersLock(t *testing.T) {
	c := connect(t, metastore(t))
	base := newTable(t, c)
	living, err := c.lock(t.Context(), nameOf(base.ID))
	testenv.Must(t, err)
	_, err = change(t, c, base)
	testenv.Fails(t, err, tables.ErrNotCommitted, fmt.Sprint("lock ", living.id))
	living.release(t.Context())

	// An engine gives a sign of life only every few minutes.
	component := hms.NewLockComponent()
	component.Type, component.Level = hms.LockType_EXCLUSIVE, hms.LockLevel_TABLE
	component.Dbname, component.Tablename = tables.Name, new(nameOf(base.ID).table)
	engines, err := c.api().Lock(t.Context(), &hms.LockRequest{Component: []*hms.LockComponent{component}, User: "spark", Hostname: "worker"})
	testenv.Must(t, err)
	_, err = change(t, c, base)
	testenv.Fails(t, err, tables.ErrNotCommitted, "by spark on worker")
	testenv.Must(t, c.api().Unlock(t.Context(), &hms.UnlockRequest{Lockid: engines.Lockid}))
	_, err = change(t, c, base)
	testenv.Must(t, err)
}

func TestHiveStopsAWriterThatHasLostItsLock(t *testing.T) {
	c := connect(t, metastore(t))
	if os.Getenv("TEST_HIVE_CONDITIONAL") == "" {
		t.Skip("this metastore cannot make a change conditional")
	}
	base := newTable(t, c)
	stale, err := c.table(t.Context(), base.ID)
	testenv.Must(t, err)
	_, err = change(t, c, base)
	testenv.Must(t, err)
	testenv.Fails(t, (&lock{catalog: c}).alter(t.Context(), stale, base.MetadataLocation), tables.ErrRace, "")
}

// cutting returns the address of a proxy that hangs up on the first call of a method. It passes the
// call on first if delivers is set.
func cutting(t *testing.T, method string, delivers bool) string {
	address := strings.TrimPrefix(metastore(t), "thrift://")
	var done atomic.Bool
	return listen(t, func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		// The calls and the replies of this test each come in one piece.
		buffer := make([]byte, 1<<16)
		for n, err := client.Read(buffer); err == nil; n, err = client.Read(buffer) {
			cut := bytes.Contains(buffer[:n], []byte(method)) && !done.Swap(true)
			if !cut || delivers {
				_, _ = server.Write(buffer[:n])
				n, _ = server.Read(buffer)
			}
			if cut {
				return
			}
			_, _ = client.Write(buffer[:n])
		}
	})
}

func TestHiveSettlesALostReply(t *testing.T) {
	// This finds out whether the metastore fails a conditional change, whose reply would else be the one that is lost.
	direct := connect(t, metastore(t))
	_, err := change(t, direct, newTable(t, direct))
	testenv.Must(t, err)
	for _, method := range []string{"create_table", "alter_table", "get_table", "heartbeat", "unlock"} {
		c := connect(t, cutting(t, method, true))
		c.locksOnly.Store(direct.locksOnly.Load())
		next, err := change(t, c, newTable(t, c))
		testenv.Must(t, err)
		now, err := c.Load(t.Context(), next.ID)
		testenv.Must(t, err)
		testenv.Equal(t, method+": pointer", now.MetadataLocation, next.MetadataLocation)
	}
}

func TestHiveCallsALostRequestUnknown(t *testing.T) {
	c := connect(t, cutting(t, "alter_table", false))
	base := newTable(t, c)
	_, err := change(t, c, base)
	known := errors.Is(err, tables.ErrNotCommitted) || errors.Is(err, tables.ErrRace)
	if known || !strings.Contains(fmt.Sprint(err), "may still be made") {
		t.Errorf("got %v", err)
	}
	_, err = change(t, c, base)
	testenv.Must(t, err)
}

func TestHiveNeedNotReachTheWarehouse(t *testing.T) {
	c := connect(t, metastore(t))
	l := lock{catalog: c, name: nameOf(newTable(t, c).ID + "2")}
	testenv.Must(t, c.create(t.Context(), l.newTable("unknown-scheme:///warehouse/table")))
}
