package iceberg_test

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"

	"portolan/backend"
	"portolan/backend/backendtest"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

var catalogKinds = map[string]func(*testing.T) catalogtest.Settings{
	"embedded": func(*testing.T) catalogtest.Settings { return nil },
	"postgres": func(t *testing.T) catalogtest.Settings {
		return catalogtest.Settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": services.NewStore(t, "s3")}
	},
	"glue": func(t *testing.T) catalogtest.Settings {
		endpoint := services.Address(t, "TEST_GLUE_ENDPOINT")
		reply, err := http.Post(endpoint+"/moto-api/reset", "", nil)
		testenv.Must(t, err)
		testenv.Must(t, reply.Body.Close())
		return catalogtest.Settings{
			"iceberg.type": "glue", "iceberg.glue.endpoint": endpoint, "iceberg.warehouse": services.NewStore(t, "s3"),
			"iceberg.s3.endpoint": services.Address(t, "TEST_S3_ENDPOINT"),
		}
	},
	"hive": newHive,
	"nessie": func(t *testing.T) catalogtest.Settings {
		testenv.Slow(t)
		n := newNessie(t)
		return n.settings(n.branch)
	},
	"rest": func(t *testing.T) catalogtest.Settings {
		testenv.Slow(t)

		return catalogtest.Settings{"iceberg.uri": startREST(t, keepsHistory)}
	},
}

func TestConformance(t *testing.T) {
	for kind, newSettings := range catalogKinds {
		t.Run(kind, func(t *testing.T) {
			backendtest.Run(t, func(t *testing.T) backend.VersioningBackend {
				b, err := backend.Open(t.Context(), "iceberg", backend.Options{Dir: filepath.Join(t.TempDir(), "catalog"), Settings: newSettings(t)})
				testenv.Must(t, err)
				t.Cleanup(func() { testenv.Must(t, backend.Close(b)) })
				return b
			})
		})
	}
}

func TestTeamSharesOneHistoryAndOneRemote(t *testing.T) {
	for _, kind := range []string{"postgres", "glue", "rest", "hive", "nessie"} {
		t.Run(kind, func(t *testing.T) {
			s := catalogKinds[kind](t)
			s["remote"] = services.NewStore(t, "folder")
			first, second := catalogtest.New(t, s), catalogtest.New(t, s)
			first.Put("a.parquet", catalogtest.Parquet(t, 2))
			testenv.Equal(t, "rows", second.Put("b.parquet", catalogtest.Parquet(t, 3)).Rows, 5)
			first.RollBackTo("1.0.0")
			testenv.Equal(t, "version", second.Put("c.parquet", catalogtest.Parquet(t, 4)).Number, "1.2.0")
			testenv.Equal(t, "pulled files", len(first.Pulled(s["remote"], "1.1.0")), 2)
			for _, dir := range []string{second.Dir, s["remote"]} {
				for path, content := range testenv.Tree(t, dir) {
					if strings.Contains(content, "test-password") {
						t.Errorf("%s holds the database's password", path)
					}
				}
			}
		})
	}
}

func TestCatalogWithoutHistoryIsRefused(t *testing.T) {
	for _, behaviour := range []restBehaviour{refusesTags, keepsNewestOnly} {
		c := catalogtest.New(t, catalogtest.Settings{"iceberg.uri": startREST(t, behaviour)})
		_, err := c.Try("a.parquet", catalogtest.Parquet(t, 1))
		testenv.Fails(t, err, backend.ErrUnsupported, "keeps only a table's newest snapshot")
		ids, err := c.Collections(t.Context())
		testenv.Must(t, err)
		testenv.Equal(t, "tables left behind", len(ids), 0)
	}
}

func TestLostReplyDoesNotIssueASecondVersion(t *testing.T) {
	c := catalogtest.New(t, catalogtest.Settings{"iceberg.uri": startREST(t, losesReplies)})
	data := catalogtest.Parquet(t, 3)
	testenv.Equal(t, "version", c.Put("a.parquet", data).Number, "1.0.0")
	testenv.Equal(t, "contents", c.Contents("1.0.0"), map[string]string{"a.parquet": string(data)})
}

func TestUnreachableDatabaseKeepsItsPasswordToItself(t *testing.T) {
	c := catalogtest.New(t, catalogtest.Settings{"iceberg.uri": "postgresql+psycopg2://gis:hunter2@127.0.0.1:1/db", "iceberg.warehouse": t.TempDir()})
	_, err := c.ListVersions(t.Context(), "parks")
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "postgresql://127.0.0.1:1/db") {
		t.Errorf("got %v, want an error that names the server and not the password", err)
	}
}

// scan reads the current rows with iceberg-go's own catalog and reader.
func scan(c *catalogtest.Catalog) arrow.Table {
	c.T.Helper()
	db, err := sql.Open("sqlite", filepath.Join(c.Dir, ".portolan/iceberg.db"))
	testenv.Must(c.T, err)
	defer db.Close()
	theirs, err := sqlcatalog.NewCatalog("portolake", db, sqlcatalog.SQLite, nil)
	testenv.Must(c.T, err)
	table, err := theirs.LoadTable(c.T.Context(), []string{"portolake", "parks"})
	testenv.Must(c.T, err)
	rows, err := table.Scan().ToArrowTable(c.T.Context())
	testenv.Must(c.T, err)
	return rows
}
