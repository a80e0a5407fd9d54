package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/location"
	"portolan/internal/server"
	"portolan/internal/test/testenv"
)

// stage has an engine write an append to a table without committing it. It returns the table as
// it would be, and the paths of the data file, the manifest and the list.
func (s site) stage(name string) (*table.StagedTable, []string) {
	engine := s.engine("")
	engine.ID = backend.CollectionID(name)
	warehouse, _ := location.Path(s.Warehouse)
	before := testenv.Tree(s.t, warehouse)
	tx := engine.Table().NewTransaction()
	must(s.t, tx.AppendTable(s.t.Context(), engine.Rows(`{"id": 50}`), 1, nil))
	staged, err := tx.StagedTable()
	must(s.t, err)
	var written []string
	for file := range testenv.Tree(s.t, warehouse) {
		if _, old := before[file]; !old {
			written = append(written, filepath.Join(warehouse, file))
		}
	}
	s.expect("files written", len(written), 3)
	return staged, written
}

// expectRefusals sends a commit without each of its files, and then with all of them.
func (s site) expectRefusals(files []string, commit func() answer) {
	s.t.Helper()
	for _, path := range files {
		must(s.t, os.Rename(path, path+".away"))
		a := commit()
		s.expect(a.text, fmt.Sprint(a.status, strings.Contains(a.text, filepath.Base(path))), "400 true")
		must(s.t, os.Rename(path+".away", path))
	}
	a := commit()
	s.expect(a.text, a.status, 200)
}

// withTables returns a server with the collection parks, and the table plain, which has no version.
func withTables(t *testing.T, name string) site {
	s := serve(t, name, nil, server.Options{})
	s.publish(1)
	s.ok("POST "+v1+"namespaces/portolake/tables", `{"name": "plain", %s}`, schema)
	return s
}

func (s site) storeMetadata(staged *table.StagedTable) string {
	data, err := json.Marshal(staged.Metadata())
	must(s.t, err)
	at := staged.Location() + "/metadata/00009-staged.metadata.json"
	path, _ := location.Path(at)
	must(s.t, os.WriteFile(path, data, 0o666))
	return at
}

func TestRESTCommitNeedsItsFiles(t *testing.T) {
	onEachBackend(t, func(t *testing.T, backendName string) {
		s := withTables(t, backendName)
		for _, name := range []string{"parks", "plain"} {
			staged, files := s.stage(name)
			snapshot := staged.CurrentSnapshot()
			updates, err := json.Marshal([]table.Update{
				table.NewAddSnapshotUpdate(snapshot),
				table.NewSetSnapshotRefUpdate(table.MainBranch, snapshot.SnapshotID, table.BranchRef, 0, 0, 0),
			})
			must(t, err)
			s.expectRefusals(files, func() answer {
				return s.call("POST "+v1+"namespaces/portolake/tables/"+name, `{"requirements": [], "updates": %s}`, updates)
			})
		}
		s.expect("rows", s.engine("").Count(), int64(2))

		staged, files := s.stage("plain")
		at := s.storeMetadata(staged)
		s.expectRefusals(files, func() answer {
			return s.call("POST "+v1+"namespaces/portolake/register", `{"name": "plain", "overwrite": true, "metadata-location": %q}`, at)
		})
	})
}

func TestNessieCommitNeedsItsFiles(t *testing.T) {
	s := withTables(t, "nessie")
	for _, name := range []string{"parks", "plain"} {
		id := s.ok("GET "+trees+"main/contents/portolake."+name, "").at("content/id")
		point := func(at string) answer {
			const put = `{"type": "PUT", "key": {"elements": ["portolake", %q]},
				"content": {"type": "ICEBERG_TABLE", "id": %q, "metadataLocation": %q}}`
			return s.commitAt("main@"+s.head("main"), fmt.Sprintf(put, name, id, at))
		}
		s.expect("no metadata", point(s.Warehouse+"/none.json").refusal(), "400 BAD_REQUEST")
		staged, files := s.stage(name)
		at := s.storeMetadata(staged)
		s.expectRefusals(files, func() answer { return point(at) })
	}
	s.expect("rows", s.engine("").Count(), int64(2))
}

// Under another name, nothing would keep an engine from expiring the versions.
func TestNessieCommitGivesACollectionNoSecondName(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(1)
	s.branch("dev")
	parks := s.ok("GET "+trees+"dev/contents/portolake.parks", "")
	put := func(id string) string {
		return fmt.Sprintf(`{"type": "PUT", "key": {"elements": ["copy"]},
			"content": {"type": "ICEBERG_TABLE", "id": %q, "metadataLocation": %q}}`, id, parks.at("content/metadataLocation"))
	}
	const drop = `{"type": "DELETE", "key": {"elements": ["portolake", "parks"]}}`
	head := s.head("dev")
	s.expect("registered", s.commitAt("dev@"+head, put("")).refusal(), "400 BAD_REQUEST")
	s.expect("renamed", s.commitAt("dev@"+head, drop, put(parks.at("content/id"))).refusal(), "400 BAD_REQUEST")
	s.expect("the head", s.head("dev"), head)
}
