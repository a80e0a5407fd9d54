package hive

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"strings"

	hms "github.com/beltran/gohive/hive_metastore"

	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
)

// This file moves a table's pointer, in the way that Iceberg's Java library does.

// These parameters make a table of Hive an Iceberg table.
const (
	typeParameter     = "table_type"
	pointerParameter  = "metadata_location"
	previousParameter = "previous_metadata_location"
)

// pointerOf returns "" unless t is an Iceberg table. It may be nil.
func pointerOf(t *hms.Table) string {
	if t == nil || !strings.EqualFold(t.Parameters[typeParameter], "iceberg") {
		return ""
	}
	return t.Parameters[pointerParameter]
}

// Swap implements tables.Pointers.
func (c *catalog) Swap(ctx context.Context, move tables.Move) error {
	id, _ := tables.CollectionAt(move.Key)
	l, err := c.lock(ctx, nameOf(id))
	if err != nil {
		return c.unmade(err)
	}
	t, err := l.prepare(ctx, move)
	if err != nil {
		l.release(ctx)
		return c.unmade(err)
	}
	// A change is not cancelled once it is sent, so that its outcome is known.
	ctx = context.WithoutCancel(ctx)
	if move.From == "" {
		err = c.create(ctx, t)
	} else {
		err = l.alter(ctx, t, move.From)
	}
	if errors.Is(err, errUnanswered) && !c.pointsAt(ctx, move) {
		// The server may still be at work, and no other writer must start meanwhile.
		l.forget()
		return c.wrap(err)
	}
	l.release(ctx)
	if errors.Is(err, errUnsent) || is[*hms.InvalidObjectException](err) {
		return c.unmade(err)
	}
	return c.wrap(err)
}

// unmade returns the error of a move that was not sent.
func (c *catalog) unmade(err error) error {
	if errors.Is(err, tables.ErrRace) {
		return err
	}
	return fault.Errorf(tables.ErrNotCommitted, "%w", c.wrap(err))
}

func (c *catalog) pointsAt(ctx context.Context, move tables.Move) bool {
	at, _ := c.Get(ctx, move.Key) // If it cannot be read, nothing is known.
	return at == move.To
}

// prepare returns the table as a move leaves it, or tables.ErrRace.
func (l *lock) prepare(ctx context.Context, move tables.Move) (*hms.Table, error) {
	id, _ := tables.CollectionAt(move.Key)
	t, err := l.table(ctx, id)
	if err != nil {
		return nil, err
	}
	if pointerOf(t) != move.From {
		return nil, tables.ErrRace
	}
	if t == nil {
		if _, err := l.database(ctx, l.name.database); err != nil {
			return nil, err
		}
		t = l.newTable(move.Metadata.Location())
	} else {
		t.Parameters[previousParameter] = move.From
	}
	// Readers take the columns and all else from the metadata file. What an engine has copied from it would
	// go stale, and Hive would refuse a version that drops a column or changes its type.
	t.Sd.Cols = []*hms.FieldSchema{}
	maps.DeleteFunc(t.Parameters, func(key, _ string) bool {
		return strings.HasPrefix(key, tables.Name+".") || strings.HasPrefix(key, "current-") || key == "snapshot-count"
	})
	t.Parameters[pointerParameter] = move.To
	return t, l.confirm(ctx)
}

func (l *lock) newTable(location string) *hms.Table {
	t := hms.NewTable()
	t.DbName, t.TableName, t.Owner = l.name.database, l.name.table, l.user
	t.TableType = "EXTERNAL_TABLE"
	t.Parameters = map[string]string{"EXTERNAL": "TRUE", typeParameter: "ICEBERG"}
	t.Sd = &hms.StorageDescriptor{
		Location:     location,
		InputFormat:  "org.apache.hadoop.mapred.FileInputFormat",
		OutputFormat: "org.apache.hadoop.mapred.FileOutputFormat",
		SerdeInfo:    &hms.SerDeInfo{SerializationLib: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"},
	}
	return t
}

// environment keeps the metastore from listing a table's folder for statistics.
func environment() *hms.EnvironmentContext {
	return &hms.EnvironmentContext{Properties: map[string]string{"DO_NOT_UPDATE_STATS": "true"}}
}

func (c *catalog) create(ctx context.Context, t *hms.Table) error {
	err := c.api().CreateTableWithEnvironmentContext(ctx, t, environment())
	if is[*hms.MetaException](err) {
		// The metastore makes a folder at a table's location, and may be unable to reach the warehouse.
		// No reader needs that location, so it may choose one of its own.
		t.Sd.Location = ""
		err = c.api().CreateTableWithEnvironmentContext(ctx, t, environment())
	}
	if is[*hms.AlreadyExistsException](err) {
		return tables.ErrRace
	}
	return err
}

// alter also names the pointer that it expects. From Hive 2.3.10 and 4.0 on, the metastore compares
// that in its own transaction, which stops a writer that has lost its lock, or takes none.
func (l *lock) alter(ctx context.Context, t *hms.Table, expected string) error {
	conditions := environment()
	conditional := !l.locksOnly.Load()
	if conditional {
		conditions.Properties["expected_parameter_key"] = pointerParameter
		conditions.Properties["expected_parameter_value"] = expected
	}
	err := l.api().AlterTableWithEnvironmentContext(ctx, t.DbName, t.TableName, t, conditions)
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "The table has been modified"):
		return tables.ErrRace
	case conditional && incomparable.MatchString(err.Error()):
		// The metastore takes some twenty seconds to give up, so the team is spared that from now on.
		l.locksOnly.Store(true)
		_, _ = l.setOnce(ctx, locksOnlyParameter, "true")
		if err := l.confirm(ctx); err != nil {
			return err
		}
		return l.alter(ctx, t, expected)
	}
	return err
}

// incomparable matches the failure of Hive 4.0 on a database that cannot compare long texts. It has
// then changed nothing.
var incomparable = regexp.MustCompile(`(?s)TABLE_PARAMS.*(CLOB|text and nvarchar)`)
