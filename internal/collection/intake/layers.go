package intake

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
)

// Layer is one layer, or one sheet, of a given file.
type Layer struct{ Asset, Name string }

// Layers lists the layers of files, which are given by the names of their assets. It refuses a file that has none.
func Layers(ctx context.Context, assets map[string]string) (layers []Layer, _ error) {
	given, err := sourcesOf(assets)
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

func (c *chooser) oneLayer(ctx context.Context, o *offer, whole *Input, r *convert.Result) (_ []*Input, err error) {
	r.Name = cmp.Or(o.layer, c.layerName(o.Name, r.Layer))
	if err := naming.CheckAsset(r.Name); err != nil {
		return nil, err
	}
	in := c.NewInput(r.Source)
	in.About.Digest, in.About.Source = r.Digest, o.Name
	if ingest.NamedParquet(o.Name) {
		in.About.Source = filepath.Base(o.Path)
	}
	folder := sides.Dataset(o.Path)
	if ingest.NamedParquet(o.Name) && folder != o.Path {
		in.About.Source = filepath.Base(folder) + "/" + sides.Catalogue
	}
	in.About.SourceSHA256, err = digest.File(ctx, o.Path)
	if err != nil {
		return nil, err
	}
	if err := o.Unchanged(); err != nil {
		return nil, err
	}

	if !o.Flags.KeepSource {
		if len(r.OtherLayers) > 0 && !c.isAmongLayers() {
			c.notef("only layer %q of %s is stored, as %s; --keep-source would store the whole file too, "+
				"with its other layers", r.Layer, sides.Dataset(o.Path), r.Name)
		}
		return []*Input{in}, nil
	}
	if r.Name == o.Name {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s names the layer, so --keep-source has no name for %s; publish it without NAME=", r.Name, o.Path)
	}
	whole.About.Flags = &convert.Flags{Raw: true}
	return []*Input{in, whole}, nil
}

var notInName = regexp.MustCompile(`[^\p{L}\p{N}_.-]+`)

// layerName returns the name of the asset that is one layer of a file.
func (c *chooser) layerName(file, layer string) string {
	stem := sides.Stem(sides.Dataset(file)) + "_" + notInName.ReplaceAllString(layer, "_")
	old, taken := c.old[stem+".parquet"]
	if !taken || c.opts.Replace {
		return stem + ".parquet"
	}
	if old.Source != file || (old.Flags.Layer != "" && !strings.EqualFold(old.Flags.Layer, layer)) {
		stem += "_" + digest.Bytes([]byte(layer))[:6]
	}
	return stem + ".parquet"
}
