package esrijson

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

// feature is the members of one feature.
type feature map[string]json.RawMessage

func (f feature) attributes() (attributes map[string]json.RawMessage, err error) {
	if f["attributes"] != nil {
		err = json.Unmarshal(f["attributes"], &attributes)
	}
	return attributes, err
}

// walker streams a file, and holds one feature at a time.
type walker struct {
	*json.Decoder
	table  *table
	source *io.LimitedReader
	count  int
	inside bool // a feature is being read
}

// walk has the table observe feature sets, arrays of features or single features, one after another.
func (t *table) walk(ctx context.Context) error {
	file, err := text.Open(ctx, t.path, t.opts.Encoding)
	if err != nil {
		return err
	}
	defer file.Close()
	w := walker{table: t, source: &io.LimitedReader{R: file, N: limits.FeatureBytes}}
	w.Decoder = json.NewDecoder(w.source)
	for {
		start, err := w.Token()
		switch {
		case errors.Is(err, io.EOF) && w.source.N > 0:
			return nil
		case err != nil:
		case start == json.Delim('{'):
			err = w.object()
		case start == json.Delim('['):
			err = w.list()
		default:
			err = fmt.Errorf("%.20v is where an object should be", start)
		}
		if err != nil {
			return w.explain(ctx, err)
		}
	}
}

// object reads the rest of a feature set, or of a feature that is in none.
func (w *walker) object() error {
	lone := feature{}
	started := false
	err := restOfObject(w.Decoder, func(key string) error {
		isFeatures := key == "attributes" || key == "geometry"
		if !started && !isFeatures {
			started = true
			if err := w.table.observeMember("", nil); err != nil {
				return err
			}
		}
		if key == "features" {
			return w.features()
		}
		var value json.RawMessage
		if err := w.Decode(&value); err != nil {
			return err
		}
		if isFeatures {
			lone[key] = value
			return nil
		}
		return w.table.observeMember(key, value)
	})
	if err != nil || len(lone) == 0 {
		return err
	}
	return w.visit(func() (feature, error) { return lone, nil })
}

func (w *walker) features() error {
	start, err := w.Token()
	if err != nil || start == nil {
		return err
	}
	if start != json.Delim('[') {
		return errors.New(`"features" is not an array`)
	}
	return w.list()
}

// list reads the rest of an array of features.
func (w *walker) list() error {
	next := func() (f feature, err error) {
		err = w.Decode(&f)
		return f, err
	}
	for w.More() {
		if err := w.visit(next); err != nil {
			return err
		}
	}
	_, err := w.Token()
	return err
}

func (w *walker) visit(next func() (feature, error)) error {
	w.count++
	w.inside = true
	f, err := next()
	if err == nil {
		err = w.table.observe(f)
	}
	if err != nil {
		return err
	}
	w.inside, w.source.N = false, limits.FeatureBytes
	return nil
}

// restOfObject calls read with each key of an object that has been opened, for it to decode the value.
func restOfObject(d *json.Decoder, read func(key string) error) error {
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string) // The decoder gives nothing else here.
		if err := read(name); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

// explain gives an error its place and its family.
func (w *walker) explain(ctx context.Context, err error) error {
	_, ofDisk := errors.AsType[*fs.PathError](err)
	if ofDisk || ctx.Err() != nil || errors.Is(err, backend.ErrInvalid) {
		return err
	}
	place := fmt.Sprintf("after feature %d", w.count)
	if w.inside {
		place = fmt.Sprintf("feature %d", w.count)
	} else if w.count == 0 {
		place = "before its features"
	}
	switch {
	case w.source.N <= 0:
		return rows.Invalidf("%s: a value is larger than the limit of %d MiB; split it, or store the file with --raw",
			place, limits.FeatureBytes>>20)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return rows.Invalidf("%s: the file is cut short; copy or export it again", place)
	}
	return invalidAt(place, err)
}

func invalidAt(place string, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("a JSON %s is where Esri JSON has none", wrong.Value)
	}
	return rows.Invalidf("%s: %w; correct the file, or export it again", place, err)
}
