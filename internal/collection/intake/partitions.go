package intake

import (
	"slices"

	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/rows"
)

// partitionsOf returns the columns in an asset's folders. One is of whole numbers only if all the
// given files agree, and the collection does not have it as text.
func (c *chooser) partitionsOf(name string) []convert.Partition {
	if c.textPartitions == nil {
		c.textPartitions = map[string]bool{}
		for _, s := range c.given {
			for _, p := range convert.Partitions(s.Name) {
				c.textPartitions[p.Name] = c.textPartitions[p.Name] || !p.Whole
			}
		}
	}
	partitions := convert.Partitions(name)
	for i, p := range partitions {
		previous := columns.Find(c.AfterFields, p.Name)
		if c.textPartitions[p.Name] || previous != nil && previous.Type == "string" {
			partitions[i].Whole = false
		}
	}
	return partitions
}

// lacksPartition reports whether a file's columns leave out one of its partitions.
func lacksPartition(fields []columns.Field, partitions []convert.Partition) bool {
	if len(partitions) == 0 {
		return false
	}
	var names rows.Names
	for _, f := range fields {
		names.Reserve(f.Name)
		names.Reserve(f.InFile)
	}
	return slices.ContainsFunc(partitions, func(p convert.Partition) bool { return !names.Has(p.Name) })
}
