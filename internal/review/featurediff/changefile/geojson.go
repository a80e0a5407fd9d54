package changefile

import (
	"bufio"
	"io"

	"portolan/internal/review/canon"
	"portolan/internal/review/export"
	"portolan/internal/review/featurediff"
)

func writeGeoJSON(out io.Writer, t *table, from, to Side, source Source) error {
	w := bufio.NewWriterSize(out, 64<<10)
	features := export.NewFeatures(t.fields, t.main, canon.AppendJSON)
	return export.WriteCollection(w, func(emit func(feature []byte) error) error {
		return source(func(change featurediff.Change) error {
			lonLat := to.LonLat
			if change.Kind == featurediff.Removed {
				lonLat = from.LonLat
			}
			return emit(features.Encode(t.row(change), lonLat))
		})
	})
}
