package parquetfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile/unpack"
	"portolan/internal/format/records"
)

// element ties a Parquet schema element to the table's field.
type element struct {
	path []string // of the field; nil for the repeated group in a list or a map
	node schema.Node
}

// leaf is a column that has pages.
type leaf struct {
	path     []string
	name     string // the path, for messages
	kind     string // its Iceberg type
	field    int    // its top-level column
	change   change
	geometry *columns.Geometry
}

func (f *File) readSchema() (err error) {
	root := f.meta.Schema.Root()
	if root.NumFields() == 0 {
		return fault.Errorf(backend.ErrInvalid, "the Parquet file has no columns; export it again")
	}
	u := new(upgrader)
	f.upgraded = u.fields(root, "")
	if u.reason != nil {
		f.rewrite, root = u.reason, records.Group(root.Name(), parquet.Repetitions.Required, nil, f.upgraded...)
	}
	f.Fields, err = f.readFields(root, nil)
	if err != nil {
		return err
	}
	if f.rewrite == nil && len(f.elements) != f.meta.NumSchemaElements()-1 {
		return unpack.Damaged("its schema has fields that belong to no column")
	}
	for i, l := range records.NewLayout(f.upgraded).Leaves {
		f.leaves[i].field, f.leaves[i].change = l.Field, u.changes[i]
	}
	return nil
}

func (f *File) readFields(group *schema.GroupNode, parent []string) ([]columns.Field, error) {
	fields := make([]columns.Field, group.NumFields())
	seen := make(map[string]bool, len(fields))
	for i := range fields {
		node := group.Field(i)
		if node.Name() == "" || !utf8.ValidString(node.Name()) || seen[node.Name()] {
			return nil, fault.Errorf(backend.ErrInvalid, "the name of column %q is empty, repeated or not UTF-8; rename it",
				strings.Join(append(slices.Clone(parent), node.Name()), "."))
		}
		seen[node.Name()] = true
		var err error
		fields[i], err = f.readField(node, parent, node.Name())
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (f *File) readField(node schema.Node, parent []string, name string) (field columns.Field, err error) {
	path := append(slices.Clone(parent), name)
	dotted := strings.Join(path, ".")
	field.Name = name
	f.elements = append(f.elements, element{path: path, node: node})
	group, nested := node.(*schema.GroupNode)
	if !nested {
		field.Type, err = primitiveType(node.(*schema.PrimitiveNode), dotted)
		f.leaves = append(f.leaves, leaf{path: path, name: dotted, kind: field.Type})
		return field, err
	}
	switch group.LogicalType().(type) {
	case schema.ListLogicalType:
		field.Type = columns.List
		field.Children, err = f.readRepeated(group, path, "element")
	case schema.MapLogicalType:
		field.Type = columns.Map
		field.Children, err = f.readRepeated(group, path, "key", "value")
	case schema.NoLogicalType, nil:
		field.Type = columns.Struct
		field.Children, err = f.readFields(group, path)
		if err == nil && len(field.Children) == 0 {
			err = unsupported(dotted, "is a struct with no fields", "drop it")
		}
	default:
		err = unsupported(dotted, "has the type "+group.LogicalType().String(), "cast it to JSON text")
	}
	return field, err
}

// readRepeated reads the parts of a list or a map in the standard three-level form.
func (f *File) readRepeated(outer *schema.GroupNode, path []string, parts ...string) ([]columns.Field, error) {
	var repeated *schema.GroupNode
	if outer.NumFields() == 1 {
		repeated, _ = outer.Field(0).(*schema.GroupNode)
	}
	if repeated == nil || repeated.RepetitionType() != parquet.Repetitions.Repeated || repeated.NumFields() != len(parts) {
		return nil, unpack.Damaged("column %q is not laid out as a list or a map", strings.Join(path, "."))
	}
	f.elements = append(f.elements, element{node: repeated})
	children := make([]columns.Field, len(parts))
	for i, part := range parts {
		var err error
		children[i], err = f.readField(repeated.Field(i), path, part)
		if err != nil {
			return nil, err
		}
	}
	return children, nil
}

var physicalTypes = map[parquet.Type]string{
	parquet.Types.Boolean: "boolean", parquet.Types.Int32: "int", parquet.Types.Int64: "long",
	parquet.Types.Float: "float", parquet.Types.Double: "double", parquet.Types.ByteArray: "binary",
}

// primitiveType returns the Iceberg type of a node that needs no upgrade.
func primitiveType(node *schema.PrimitiveNode, column string) (string, error) {
	switch t := node.LogicalType().(type) {
	case schema.StringLogicalType, schema.EnumLogicalType, schema.JSONLogicalType:
		return "string", nil
	case schema.DateLogicalType:
		return "date", nil
	case schema.UUIDLogicalType:
		return "uuid", nil
	case schema.DecimalLogicalType:
		if t.Precision() > mostDigits {
			return "", unsupported(column, fmt.Sprintf("holds decimals of %d digits", t.Precision()), "cast it to text")
		}
		return columns.Decimal(int(t.Precision()), int(t.Scale())), nil
	case schema.TimeLogicalType:
		return "time", nil
	case schema.TimestampLogicalType:
		return timestampType(t), nil
	case schema.IntLogicalType, schema.NoLogicalType, schema.BSONLogicalType,
		schema.GeometryLogicalType, schema.GeographyLogicalType, nil:
	default:
		return "", unsupported(column, "has the type "+t.String(), "cast it to a number or to text")
	}
	if node.PhysicalType() == parquet.Types.FixedLenByteArray {
		return fmt.Sprintf("fixed[%d]", node.TypeLength()), nil
	}
	return physicalTypes[node.PhysicalType()], nil
}

func timestampType(t schema.TimestampLogicalType) string {
	if t.IsAdjustedToUTC() {
		return "timestamptz"
	}
	return "timestamp"
}
