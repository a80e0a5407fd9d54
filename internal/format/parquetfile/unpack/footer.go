package unpack

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
)

// Footer parses the footer of a file of some size. It panics on some malformed ones.
func Footer(footer []byte, size int64) (*metadata.FileMetaData, error) {
	if err := checkSchemaSize(footer); err != nil {
		return nil, err
	}
	meta, err := metadata.NewFileMetaData(footer, nil)
	if err != nil {
		return nil, Damaged("its footer cannot be read (%v)", err)
	}
	meta.SetSourceFileSize(size)
	return meta, nil
}

// Damaged returns the error for a Parquet file that has such a fault.
func Damaged(format string, args ...any) error {
	return fault.Errorf(backend.ErrInvalid,
		"the Parquet file is damaged: %s; export or copy it again", fmt.Sprintf(format, args...))
}

// checkSchemaSize refuses a schema that is too wide or too deep, or that promises
// more fields than it has, before arrow-go allocates and recurses on its word.
func checkSchemaSize(footer []byte) error {
	const schemaID, childrenID = 2, 5
	c := newCompact(footer)
	var refusal error
	err := c.readStruct(func(id int16, t thrift.TType) (bool, error) {
		if id != schemaID || t != thrift.LIST {
			return false, nil
		}
		_, count, err := c.ReadListBegin(context.Background())
		var open []int32 // Each enclosing group has this many children still to come.
		for i := 0; i < count && err == nil; i++ {
			var children int32
			_, err = c.readInts(ints{childrenID: &children}, nil)
			if len(open) > 0 {
				open[len(open)-1]--
			}
			if children > 0 {
				open = append(open, children)
			}
			refusal = schemaRefusal(count, len(open), children)
			if refusal != nil {
				return true, refusal
			}
			for len(open) > 0 && open[len(open)-1] == 0 {
				open = open[:len(open)-1]
			}
		}
		return true, err
	})
	if refusal == nil && err != nil {
		return Damaged("its footer cannot be read (%v)", err)
	}
	return refusal
}

func schemaRefusal(fields, depth int, children int32) error {
	switch {
	case fields-1 > limits.Columns:
		return fault.Errorf(backend.ErrInvalid, "it has %d fields and the limit is %d; "+
			"split its columns over several collections", fields-1, limits.Columns)
	case depth > limits.ColumnDepth:
		return fault.Errorf(backend.ErrInvalid,
			"its columns nest deeper than the limit of %d; flatten them", limits.ColumnDepth)
	case children < 0 || int(children) >= fields:
		return Damaged("a group in its schema claims %d fields", children)
	}
	return nil
}
