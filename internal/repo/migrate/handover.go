package migrate

import (
	"context"
	"encoding/json"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
)

// formatBefore keeps the format that a table had before it was closed to the iceberg backend.
const formatBefore = "portolake.format-before"

func isClosed(t *tables.Table) bool {
	return t.Metadata.Properties()[state.FormatProperty] == state.MigratedFormat
}

// checkHandOver refuses a table that handOver could close, but no backend then open.
func checkHandOver(t *tables.Table) error {
	if t.Frozen != nil || isClosed(t) {
		return t.Frozen
	}
	_, err := state.Of(t.ID, t)
	return err
}

// handOver closes a table of the iceberg backend to every writer, and returns it with
// the metadata that it had while it was open. Calling it again returns the same.
func handOver(
	ctx context.Context, from tables.Catalog, id backend.CollectionID,
) (t *tables.Table, metadata []byte, err error) {
	err = tables.Retry(ctx, string(id), func() (err error) {
		t, err = from.Load(ctx, id)
		if err != nil || t == nil || isClosed(t) {
			return err
		}
		closed := iceberg.Properties{
			state.FormatProperty: state.MigratedFormat,
			formatBefore:         t.Metadata.Properties()[state.FormatProperty],
		}
		t, err = from.Commit(ctx, t, "", []table.Update{table.NewSetPropertiesUpdate(closed)})
		return err
	})
	if err != nil || t == nil {
		return nil, nil, err
	}

	restored := iceberg.Properties{state.GCProperty: "false"}
	if before := t.Metadata.Properties()[formatBefore]; before != "" { // The Python tool writes none.
		restored[state.FormatProperty] = before
	}
	updates := []table.Update{
		table.NewRemovePropertiesUpdate([]string{formatBefore, state.FormatProperty}),
		table.NewSetPropertiesUpdate(restored),
	}
	open, err := table.UpdateTableMetadata(t.Metadata, updates, "")
	if err != nil {
		return nil, nil, err
	}
	metadata, err = json.Marshal(open)
	return t, metadata, err
}
