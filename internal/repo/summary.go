package repo

import (
	"cmp"

	"portolan/internal/review/diffpage"
)

// Summary returns what a page says of a difference, beyond the features.
func (d CollectionDifference) Summary() diffpage.Summary {
	const absent = "(absent)"
	return diffpage.Summary{
		Collection: string(d.Collection), From: *cmp.Or(d.From, new(absent)), To: *cmp.Or(d.To, new(absent)),
		Breaking: d.Breaking, Reasons: d.Reasons, Schema: d.Schema, Assets: d.Assets,
	}
}
