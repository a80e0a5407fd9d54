package iceberg_test

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// newHive empties the metastore, and returns the settings for it.
func newHive(t *testing.T) catalogtest.Settings {
	uri := os.Getenv("TEST_HIVE_URI")
	if uri == "" {
		t.Skip("TEST_HIVE_URI is not set; run scripts/catalogs")
	}
	conn, err := net.Dial("tcp", strings.TrimPrefix(uri, "thrift://"))
	testenv.Must(t, err)
	defer conn.Close()
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransport(conn, conn), nil)
	client := hms.NewThriftHiveMetastoreClient(thrift.NewTStandardClient(protocol, protocol))
	databases, err := client.GetDatabases(t.Context(), "portolake*")
	testenv.Must(t, err)
	for _, database := range databases {
		testenv.Must(t, client.DropDatabase(t.Context(), database, false, true))
	}
	return catalogtest.Settings{"iceberg.type": "hive", "iceberg.uri": uri, "iceberg.warehouse": t.TempDir()}
}

func TestHiveKeepsEveryNameAsItIsSpelt(t *testing.T) {
	c := catalogtest.New(t, newHive(t))
	want := []backend.CollectionID{"Straßen/Radwege", "bike-lanes", backend.CollectionID(strings.Repeat("long", 50)), "transport/rail/main lines"}
	for _, id := range want {
		_, err := c.Publish(t.Context(), id, catalogtest.File(t, "a.txt", []byte("one")))
		testenv.Must(t, err)
	}
	got, err := c.Collections(t.Context())
	testenv.Must(t, err)
	testenv.Equal(t, "collections", got, want)
	_, err = c.Publish(t.Context(), "bike_lanes", catalogtest.File(t, "a.txt", []byte("two")))
	testenv.Fails(t, err, backend.ErrInvalid, `which the collection "bike-lanes" is`)
}

func TestHiveTakesALedgerLongerThanItsParameters(t *testing.T) {
	c := catalogtest.New(t, newHive(t))
	for i := range 40 {
		c.Put("a.txt", []byte{byte(i)})
	}
	h, err := c.Workspace.Load(t.Context(), "parks")
	testenv.Must(t, err)
	testenv.Equal(t, "the ledger is past 4,000 bytes", len(h.Table.Metadata.Properties()["portolake.ledger"]) > 4000, true)
}

func TestTwoServersCannotShareAFolder(t *testing.T) {
	for kind, s := range map[string]func(*testing.T) catalogtest.Settings{"hive": newHive, "nessie": catalogKinds["nessie"]} {
		t.Run(kind, func(t *testing.T) {
			first := s(t)
			catalogtest.New(t, first).Put("a.txt", []byte("one"))
			_, err := catalogtest.New(t, with(s(t), "iceberg.warehouse", first["iceberg.warehouse"])).Try("a.txt", []byte("two"))
			testenv.Fails(t, err, backend.ErrConflict, "two databases cannot share")
		})
	}
}
