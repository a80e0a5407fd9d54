package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/base/location"
	"portolan/internal/repo/statements"
	"portolan/internal/server"
	"portolan/internal/server/releaseapi"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func (s site) run(releaser statements.Releaser, script string) (string, error) {
	parsed, err := statements.Parse(script)
	must(s.t, err)
	session := statements.Session{Target: statements.Target{Releaser: releaser}}
	result, err := session.Run(s.t.Context(), parsed[0])
	if result == nil {
		return "", err
	}
	return result.Message, err
}

func TestReleaseThroughTheServer(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		remote := t.TempDir()
		s := serve(t, name, settings{"remote": remote}, server.Options{Access: tokens(t, teamTokens, "")}).as("w")
		s.publish(2)
		engine := s.engineAs("w", "", "parks")
		engine.Append(`{"id": 50}`)

		s.configure("gates.max_row_change", "20%")
		a := s.call("POST /api/release", `{"collection": "parks"}`)
		s.expect(a.text, fmt.Sprint(a.status, a.at("failed_gates"), strings.Contains(a.text, "--")), "400truefalse")
		s.configure("gates.max_row_change", "60%")
		for body, status := range map[string]int{
			`{"collection": "parks", "skip_gates": true}`: 400, `{"collection": "parks", "dryrun": true}`: 400, `{}`: 400,
			`{"collection": "../parks"}`: 400, `{"collection": "parks", "allow": ["all"]}`: 400, `{"collection": "none"}`: 404,
			`{"collection": "parks", "ref": "none"}`: 404,
		} {
			s.expect(body, s.call("POST /api/release", body).status, status)
		}
		s.expect("a dry run", s.ok("POST /api/release", `{"collection": "parks", "dry_run": true}`).at("version")+s.versions(), "1.1.0[1.0.0]")

		client := releaseapi.Client{Address: s.url + "/api/v2", Token: "w"}
		said, err := s.run(client, "RELEASE portolake.parks MESSAGE 'One more' BUMP patch")
		must(t, err)
		s.expect("the statement", said, "Released parks 1.0.1 on main, with 3 rows.")
		s.expect("the remote", strings.Contains(testenv.Tree(t, remote)["parks/versions.json"], `"One more"`), true)
		said, err = s.run(s.Releaser(), "RELEASE parks")
		must(t, err)
		s.expect("again", said, "Nothing has changed: parks stays at 1.0.1, with 3 rows.")
		client.Token = "e"
		_, err = s.run(client, "RELEASE parks")
		testenv.Fails(t, err, os.ErrPermission, "etl may not change main")

		engine.Append(`{"id": 51}`)
		ask := func(properties iceberg.Properties) error {
			tx := engine.Table().NewTransaction()
			must(t, tx.SetProperties(properties))
			_, err := tx.Commit(t.Context())
			return err
		}
		for _, properties := range []iceberg.Properties{
			{"portolake.release": "m", "other": "1"}, {"portolake.release.bump": "major"}, {"portolake.release": "m", "portolake.release.typo": "1"},
		} {
			s.expect(fmt.Sprint(properties), ask(properties) != nil, true)
		}
		must(t, ask(iceberg.Properties{"portolake.release": "From SQL", "portolake.release.breaking": "true"}))
		s.expect("versions", s.versions(), "[1.0.0 1.0.1 2.0.0]")
		s.expect("the property is not kept", engine.Table().Properties()["portolake.release"], "")
		s.expect("rows", engine.Count(), int64(4))
	})
}

func TestJobReleasesOnItsBranch(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{Access: tokens(t, teamTokens, "")}).as("w")
	opts := points(t, 20)
	opts.Key, opts.Input.Incremental = []string{"id"}, new(true)
	_, err := flat.New(s.Main).Publish(t.Context(), "parks", opts)
	must(t, err)
	job := s.as("e")
	job.branch("etl/a")
	engine := s.engineAs("e", "etl/a", "parks")
	engine.Append(`{"id": 50}`)

	// A client of Nessie's API writes the metadata file itself.
	tx := engine.Table().NewTransaction()
	must(t, tx.SetProperties(iceberg.Properties{"portolake.release": "Nightly", "nessie.commit.id": "0"}))
	staged, err := tx.StagedTable()
	must(t, err)
	content := job.ok("GET "+trees+"etl%2Fa/contents/portolake.parks", "")
	at := writeMetadata(t, staged, content.at("content/metadataLocation"))
	job.commit("etl%2Fa", fmt.Sprintf(`{"type": "PUT", "key": {"elements": ["portolake", "parks"]}, "content": {"type": "ICEBERG_TABLE", "id": %q, "metadataLocation": %q}}`,
		content.at("content/id"), at))
	last := job.ok("GET "+trees+"etl%2Fa/history", "")
	s.expect("the commit", last.at("logEntries/0/commitMeta/committer")+" "+last.at("logEntries/0/commitMeta/message"), "etl Published parks 1.1.0-etl-a.1: Nightly")
	s.expect("nothing is public", s.versions(), "[1.0.0]")

	// It can make a collection of its own, and take in what main has gained.
	job.ok("POST /iceberg/v1/etl%2Fa/namespaces/portolake/tables", `{"name": "new", `+schema+`}`)
	s.engineAs("e", "etl/a", backend.CollectionID("new")).Append(`{"id": 1}`)
	s.expect("a first version", job.ok("POST /api/release", `{"collection": "new", "ref": "etl/a"}`).at("version"), "1.0.0-etl-a.1")
	s.engineAs("w", "", "parks").Append(`{"id": 60}`)
	s.ok("POST /api/release", `{"collection": "parks"}`)
	job.ok("POST "+trees+"etl%2Fa@"+s.head("etl%2Fa")+"/history/merge", `{"fromRefName": "main", "fromHash": %q}`, s.head("main"))
	s.ok("POST "+trees+"main@"+s.head("main")+"/history/merge", `{"fromRefName": "etl/a", "fromHash": %q}`, s.head("etl%2Fa"))
	s.expect("the merged versions", s.ok("GET /parks/versions.json", "").at("versions/*/rows"), "[20 21 22]")
}

func writeMetadata(t *testing.T, staged *table.StagedTable, beside string) string {
	data, err := json.Marshal(staged.Metadata())
	must(t, err)
	path, _ := location.Path(beside)
	path = filepath.Join(filepath.Dir(path), "00009-asked.metadata.json")
	must(t, os.WriteFile(path, data, 0o666))
	return location.FromPath(path)
}

// A graph in packs gets its ID with its first version.
func TestJobMakesTheFirstVersionOfASharedGraph(t *testing.T) {
	shared := settings{"iceberg.uri": services.NewMongoDB(t), "iceberg.warehouse": t.TempDir()}
	s := serve(t, "nessie", shared, server.Options{Access: tokens(t, teamTokens, "")}).as("w")
	s.ok("POST /iceberg/v1/main/namespaces", `{"namespace": ["portolake"]}`)
	job := s.as("e")
	job.branch("etl/a")
	job.ok("POST /iceberg/v1/etl%2Fa/namespaces/portolake/tables", `{"name": "new", `+schema+`}`)
	s.engineAs("e", "etl/a", "new").Append(`{"id": 1}`)
	s.expect("the version", job.ok("POST /api/release", `{"collection": "new", "ref": "etl/a"}`).at("version"), "1.0.0-etl-a.1")
}
