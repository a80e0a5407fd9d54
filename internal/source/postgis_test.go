package source_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgconn"

	"portolan/backend"
	"portolan/internal/source"
	"portolan/internal/test/services"
	"portolan/internal/test/sourcetest"
	"portolan/internal/test/testenv"
)

func TestATableOfPostgreSQLKeepsItsTypesAndItsKey(t *testing.T) {
	address := services.NewPostgres(t)
	conn, err := pgconn.Connect(t.Context(), address)
	testenv.Must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `
		CREATE TABLE trees (id int, street int8, price numeric(6, 2), tags int[], photo bytea, code text, ill bool,
			PRIMARY KEY (street, id));
		INSERT INTO trees VALUES (1, 2, 3.5, '{4,5}', 'a', '007', true), (2, 2, NULL, NULL, NULL, '', NULL),
			(3, 9, NULL, NULL, NULL, NULL, NULL)`).ReadAll()
	testenv.Must(t, err)
	fetch := func(layer, where string) (*source.Result, error) {
		return (&client{Spec: source.Spec{Layer: layer, Where: where}}).fetch(t, address)
	}

	r, err := fetch("trees", "street = 2 -- a comment")
	testenv.Must(t, err)
	testenv.Equal(t, "key", r.Key, []string{"street", "id"})
	testenv.Equal(t, "the address in a version", r.Fetch().Address, "")
	var columns []string
	testenv.Must(t, sourcetest.Open(t, r.Path).Read(t.Context(), func(batch arrow.RecordBatch) error {
		for _, column := range batch.Columns() {
			columns = append(columns, fmt.Sprint(column.DataType(), " ", column))
		}
		return nil
	}))
	testenv.Equal(t, "columns", columns, []string{
		"int32 [1 2]", "int64 [2 2]", "decimal(6, 2) [3.5 (null)]", `utf8 ["[4,5]" (null)]`, `binary ["a" (null)]`,
		`utf8 ["007" ""]`, "bool [true (null)]",
	})

	_, err = fetch("shrubs", "")
	testenv.Fails(t, err, backend.ErrNotFound, "no table or view")
	_, err = fetch("trees", "height > 3")
	testenv.Fails(t, err, backend.ErrInvalid, "check --layer and --where")
}
