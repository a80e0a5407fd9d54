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
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

var catalogKinds = map[string]func(*testing.T) settings{
	"embedded": func(*testing.T) settings { return nil },
	"postgres": func(t *testing.T) settings {
		return settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": services.NewStore(t, "s3")}
	},
	"glue": func(t *testing.T) settings {
		endpoint := services.Address(t, "TEST_GLUE_ENDPOINT")
		reply, err := http.Post(endpoint+"/moto-api/reset", "", nil)
		must(t, err)
		must(t, reply.Body.Close())
		return settings{
			"iceberg.type": "glue", "iceberg.glue.endpoint": endpoint, "iceberg.warehouse": services.NewStore(t, "s3"),
			"iceberg.s3.endpoint": services.Address(t, "TEST_S3_ENDPOINT"),
		}
	},
	"rest": func(t *testing.T) settings { return settings{"iceberg.uri": startREST(t, keepsHistory)} },
}

func TestConformance(t *testing.T) {
	for kind, newSettings := range catalogKinds {
		t.Run(kind, func(t *testing.T) {
			backendtest.Run(t, func(t *testing.T) backend.VersioningBackend { return newCatalog(t, newSettings(t)).VersioningBackend })
		})
	}
}

func TestTeamSharesOneHistoryAndOneRemote(t *testing.T) {
	for _, kind := range []string{"postgres", "glue", "rest"} {
		t.Run(kind, func(t *testing.T) {
			s := catalogKinds[kind](t)
			s["remote"] = services.NewStore(t, "folder")
			first, second := newCatalog(t, s), newCatalog(t, s)
			first.publish("a.parquet", parquet(t, 2))
			equal(t, "rows", second.publish("b.parquet", parquet(t, 3)).Rows, 5)
			first.rollback("1.0.0")
			equal(t, "version", second.publish("c.parquet", parquet(t, 4)).Number, "1.2.0")
			equal(t, "pulled files", len(first.pull(s["remote"], "1.1.0")), 2)
			for _, dir := range []string{second.dir, s["remote"]} {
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
		c := newCatalog(t, settings{"iceberg.uri": startREST(t, behaviour)})
		_, err := c.try("a.parquet", parquet(t, 1))
		fails(t, err, backend.ErrUnsupported, "keeps only a table's newest snapshot")
		ids, err := c.VersioningBackend.(backend.Browser).Collections(t.Context())
		must(t, err)
		equal(t, "tables left behind", len(ids), 0)
	}
}

func TestLostReplyDoesNotIssueASecondVersion(t *testing.T) {
	c := newCatalog(t, settings{"iceberg.uri": startREST(t, losesReplies)})
	data := parquet(t, 3)
	equal(t, "version", c.publish("a.parquet", data).Number, "1.0.0")
	equal(t, "contents", c.contents("1.0.0"), map[string]string{"a.parquet": string(data)})
}

func TestUnreachableDatabaseKeepsItsPasswordToItself(t *testing.T) {
	c := newCatalog(t, settings{"iceberg.uri": "postgresql+psycopg2://gis:hunter2@127.0.0.1:1/db", "iceberg.warehouse": t.TempDir()})
	_, err := c.ListVersions(t.Context(), "parks")
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "postgresql://127.0.0.1:1/db") {
		t.Errorf("got %v, want an error that names the server and not the password", err)
	}
}

// scan reads the current rows with iceberg-go's own catalog and reader.
func (c *catalog) scan() arrow.Table {
	c.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(c.dir, ".portolan/iceberg.db"))
	must(c.t, err)
	defer db.Close()
	theirs, err := sqlcatalog.NewCatalog("portolake", db, sqlcatalog.SQLite, nil)
	must(c.t, err)
	table, err := theirs.LoadTable(c.t.Context(), []string{"portolake", "parks"})
	must(c.t, err)
	rows, err := table.Scan().ToArrowTable(c.t.Context())
	must(c.t, err)
	return rows
}
