package intake

import (
	"context"
	"errors"
	"os"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/convert"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
)

// Layer is one layer, or one sheet, of a given file.
type Layer struct{ Asset, Name string }

// Layers lists the layers of files, which are given by the names of their assets. It refuses a file that has none.
func Layers(ctx context.Context, assets map[string]string) (layers []Layer, _ error) {
	given, err := sourcesOf(backend.PublishOptions{Assets: assets})
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	for _, s := range given {
		if isInGeodatabase(s) {
			continue
		}
		job := convert.Job{Source: s}
		job.Format, err = convert.FormatOf(s, job.Flags)
		if err != nil {
			return nil, err
		}
		names, err := job.Layers(ctx, scratch)
		if errors.Is(err, rows.ErrNotData) {
			return nil, fault.Errorf(backend.ErrInvalid, "%s has no layers to publish: %v", sides.Dataset(s.Path), err)
		}
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			return nil, fault.Errorf(backend.ErrInvalid,
				"%s has no layers; publish it without --all-layers", sides.Dataset(s.Path))
		}
		for _, name := range names {
			layers = append(layers, Layer{Asset: s.Name, Name: name})
		}
	}
	if layers == nil {
		return nil, fault.Errorf(backend.ErrInvalid, "a geodatabase lacks its file %s; copy it again", sides.Catalogue)
	}
	return layers, nil
}
