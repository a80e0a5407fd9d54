package convert

import (
	"context"
	"encoding/binary"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/records"
	"portolan/internal/format/rows"
)

// Partition is a column whose value is in the name of a file's folder, as in district=north.
type Partition struct {
	Name, Value string
	Null        bool
	Whole       bool // The column holds whole numbers, and not text.
}

// Partitions returns those in an asset's name, which Hive, Spark, DuckDB and pyarrow write alike.
func Partitions(asset string) []Partition {
	var found []Partition
	for folder := range strings.SplitSeq(path.Dir(asset), "/") {
		name, value, isPartition := strings.Cut(folder, "=")
		if !isPartition || name == "" {
			continue
		}
		p := Partition{Name: unescape(name), Value: unescape(value)}
		p.Null = value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL"
		n, err := strconv.ParseInt(p.Value, 10, 64)
		p.Whole = p.Null || err == nil && strconv.FormatInt(n, 10) == p.Value
		found = append(found, p)
	}
	return found
}

func unescape(text string) string {
	plain, err := url.PathUnescape(text)
	if err != nil || !utf8.ValidString(plain) {
		return text
	}
	return plain
}

// withPartitions adds a column for each partition that the file does not have itself.
func withPartitions(t *records.Table, partitions []Partition) *records.Table {
	var names rows.Names
	for _, node := range t.Fields {
		names.Reserve(node.Name())
	}
	fields := slices.Clone(t.Fields)
	var values []byte
	for _, p := range partitions {
		if !names.Has(p.Name) {
			names.Reserve(p.Name)
			fields = append(fields, p.node())
			values = p.appendTo(values)
		}
	}
	if values == nil {
		return t
	}
	wider := *t
	wider.Layout = records.NewLayout(fields)
	wider.Read = func(ctx context.Context, emit func([]byte) error) error {
		var whole []byte
		return t.Read(ctx, func(record []byte) error {
			whole = append(append(whole[:0], record...), values...)
			return emit(whole)
		})
	}
	return &wider
}

func (p Partition) node() schema.Node {
	if p.Whole {
		return records.Optional(p.Name, schema.NoLogicalType{}, parquet.Types.Int64, -1)
	}
	return records.Optional(p.Name, schema.StringLogicalType{}, parquet.Types.ByteArray, -1)
}

func (p Partition) appendTo(record []byte) []byte {
	if p.Null {
		return append(record, 0)
	}
	record = append(record, 1)
	if !p.Whole {
		return records.AppendBytes(record, p.Value)
	}
	n, _ := strconv.ParseInt(p.Value, 10, 64) // Partitions has checked it.
	return binary.LittleEndian.AppendUint64(record, uint64(n))
}
