package clients_test

import (
	"os"
	"testing"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
	"portolan/internal/repo/clients"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func commit(c branchtest.Catalog, writer admit.Writer, op graph.Operation) error {
	head, err := c.Repo.Graph.Resolve(c.T.Context(), "")
	testenv.Must(c.T, err)
	request := clients.Request{Branch: head.Name, Seen: head.Hash, Writer: writer, Operations: []graph.Operation{op}}
	_, _, err = clients.Commit(c.T.Context(), c.Repo, request)
	return err
}

func TestAnEngineCannotTakeACollectionsVersionsAway(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"a": "1"})
	key, head := tables.KeyOf("parks"), c.Head()
	content, err := c.Repo.Graph.Get(t.Context(), graph.Hash(head), key)
	testenv.Must(t, err)
	content.Metadata = "nowhere/metadata/1.metadata.json"
	err = commit(c, admit.Foreign, graph.Operation{Action: graph.Put, Key: key, Content: content})
	testenv.Fails(t, err, backend.ErrInvalid, "must name a table's metadata file")
	testenv.Fails(t, commit(c, admit.Foreign, graph.Operation{Action: graph.Delete, Key: key}), backend.ErrInvalid, "parks")
	c.Expect("head", c.Head(), head)
}

func TestACollectionThatItsOwnerDropsIsWithdrawn(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"a": "1"})
	testenv.Must(t, commit(c, admit.Owner, graph.Operation{Action: graph.Delete, Key: tables.KeyOf("parks")}))
	c.Expect("history", c.History("parks"), "1.0.0-")
	c.Expect("next number", c.Put("parks", branchtest.Files{"a": "2"}), "1.1.0")
}
