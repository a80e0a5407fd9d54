package geojson

import (
	"bytes"

	"portolan/internal/format/spool"
)

// Parts reads the pieces of a service's reply, one at a time. What it returns stays valid for as long as
// the text does.
type Parts struct {
	features features
	names    []string // These are the last object's, which the next most likely shares.
}

// Feature returns a feature's id, its properties, and its geometry as WKB.
func (p *Parts) Feature(text []byte) (id spool.Value, properties []spool.Value, shape []byte, _ error) {
	f := p.reset(text)
	err := f.parse()
	return f.id.named(""), p.values(), bytes.Clone(f.shape), err
}

// Members returns the members of an object in their order. A nested value stays JSON.
func (p *Parts) Members(text []byte) ([]spool.Value, error) {
	err := p.reset(text).parseProperties()
	return p.values(), err
}

func (p *Parts) reset(text []byte) *features {
	f := &p.features
	f.data, f.at = text, 0
	return f
}

func (p *Parts) values() []spool.Value {
	values := make([]spool.Value, len(p.features.properties), len(p.features.properties)+1)
	for i, property := range p.features.properties {
		if i == len(p.names) {
			p.names = append(p.names, "")
		}
		if p.names[i] != string(property.key) {
			p.names[i] = string(property.key)
		}
		values[i] = property.value.named(p.names[i])
	}
	return values
}

func (v value) named(name string) spool.Value {
	if v.null() {
		return spool.Value{Name: name}
	}
	return spool.Value{Name: name, Kind: v.kind, Text: v.text}
}
