package release_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestAPrimaryKeyLastsWhileItsColumnHasNoNulls(t *testing.T) {
	p := published(t, "")
	p.engine.Change(func(tx *table.Transaction) error {
		required := table.ColumnUpdate{Required: iceberg.Optional[bool]{Valid: true, Val: true}}
		return tx.UpdateSchema(true, true).UpdateColumn([]string{"id"}, required).
			SetIdentifierField([][]string{{"id"}}).Commit()
	})
	expect := func(when, want string) {
		t.Helper()
		current := p.engine.Table().Schema()
		testenv.Equal(t, when, fmt.Sprint(current.IdentifierFieldIDs, current.Field(0).Required), want)
		testenv.Equal(t, "unreleased "+when, p.release().Published, false)
	}
	p.release()
	expect("after a release", "[1] true")
	p.publish(map[string]int{"b.parquet": 20})
	expect("after a publish", "[1] true")

	unnumbered := filepath.Join(t.TempDir(), "c.parquet")
	must(t, fixture.Table{Rows: 1, FirstID: 90, Columns: []arrow.Field{fixture.Name}}.Write(unnumbered))
	_, err := p.Publish(t.Context(), "parks", backend.PublishOptions{Assets: map[string]string{"c.parquet": unnumbered}})
	must(t, err)
	expect("with a file that lacks the column", "[] false")
}
