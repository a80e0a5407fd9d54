package geojson

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

const recordSeparator = 0x1e // RFC 8142 puts it before each text

// errSequence means that the file starts with a feature or a geometry, not a collection.
var errSequence = errors.New("a sequence of features")

// document finds the features of a file, and tells GeoJSON from other JSON.
type document struct {
	stream
	features *features
	named    bool // the file's name says that it is GeoJSON
	sure     bool // its content does
	inside   bool // a feature is being read
	esri     bool // a member of the collection is one of Esri's

	reply  reply
	member hash.Hash // of the keys and values in the collection's member that is being passed over
}

// read reads every JSON text in the file: features if it is a sequence, and else collections or arrays.
func (d *document) read(sequence bool) error {
	for texts := 0; ; {
		c, err := d.next()
		switch {
		case errors.Is(err, errShort) && texts > 0:
			return nil
		case errors.Is(err, errShort) && !d.named:
			return rows.NotDataf("it is empty")
		case errors.Is(err, errShort):
			return errors.New("the file is empty")
		case err != nil:
			return err
		case c == recordSeparator, c == ',' && sequence && texts > 0:
			d.at++
			continue
		case sequence:
			err = d.feature(true)
		case c == '{':
			err = d.collection()
		case c == '[':
			err = d.list(true)
			if err == nil && !d.sure {
				err = new(outline).notData()
			}
		default:
			err = d.expected("an object")
		}
		if err != nil {
			return err
		}
		texts++
	}
}

func (d *document) collection() error {
	var o outline
	listed, first := false, !d.sure
	d.reply.more = "" // Of pages that were saved end to end, only the last says whether more follow.
	err := d.items('}', func(key string) error {
		o.see(key)
		switch {
		case o.stac && first && !listed && !o.isCollection():
			return o.notData()
		case key == "type":
			return d.collectionType(&o, first && !listed)
		case key == "crs":
			return d.known(d.features.readCRS)
		case key == "bbox":
			return d.known(d.features.readBox)
		case key == "features":
			listed, d.esri = true, o.esri
			c, _ := d.next() // Reading the value meets any error again.
			switch {
			case c == '[':
				return d.list(false)
			case c != 'n' && d.sure:
				return d.try(func() error { return d.expected("an array of features") })
			}
		case key != "name":
			d.features.noteForeign([]byte(key))
		}
		d.member = sha256.New()
		err := d.pass(&o, key, 0)
		d.features.enclosures.Add(key, d.member.Sum(nil))
		return err
	})
	switch {
	case err != nil:
		return err
	case !d.sure:
		return o.notData()
	case !listed:
		return errors.New(`an object that should be a FeatureCollection has no "features"`)
	}
	return nil
}

// known reads a member that GeoJSON defines for a collection, and encloses it if it says more than it should.
func (d *document) known(read func() error) error {
	return d.try(func() error {
		start := d.at
		d.features.leftOut = false
		err := read()
		if err == nil && d.features.leftOut {
			d.features.enclose(d.data[start:d.at])
		}
		return err
	})
}

// nextValue reads a value that fits in memory.
func (d *document) nextValue() (v value, err error) {
	err = d.try(func() error {
		v, err = d.value()
		return err
	})
	return v, err
}

func (d *document) collectionType(o *outline, first bool) error {
	v, err := d.nextValue()
	if err != nil {
		return err
	}
	o.kind = string(v.text)
	switch {
	case o.isCollection():
		d.sure = true
	case o.isFeature() && first:
		return errSequence
	case d.sure:
		return fmt.Errorf("an object of type %.40q is where a FeatureCollection should be", o.kind)
	case o.kind == "Topology":
		return o.notData()
	}
	return nil
}

// pass adds a value of any size to d.member. It gives up on a file that has gone on
// for long without a sign of GeoJSON.
func (d *document) pass(o *outline, key string, depth int) error {
	c, err := d.next()
	switch {
	case err != nil:
		return err
	case !d.sure && !d.named && !o.content && d.passed > limits.SniffBytes:
		return o.notData()
	case c != '{' && c != '[':
		v, err := d.nextValue()
		d.member.Write(append(appendQuoted(nil, v.text), byte(v.kind)))
		d.reply.see(key, v.text, depth)
		return err
	case depth >= limits.ValueDepth:
		return errDeep
	}
	closer := c + 2 // In ASCII, each closing bracket is two after its opener.
	d.member.Write([]byte{c})
	defer d.member.Write([]byte{closer})
	return d.items(closer, func(key string) error {
		d.member.Write(appendQuoted(nil, []byte(key)))
		o.layered = o.layered || key == "featureSet"
		return d.pass(o, key, depth+1)
	})
}

// list reads an array of features. One that is bare is not in a collection.
func (d *document) list(bare bool) error {
	return d.items(']', func(string) error { return d.feature(bare) })
}

func (d *document) feature(bare bool) error {
	d.inside = true
	if !d.sure {
		if err := d.try(func() error { return d.recognise(bare) }); err != nil {
			return err
		}
	}
	if _, err := d.next(); err != nil {
		return err
	}
	line := d.line()
	if err := d.try(d.features.parse); err != nil {
		return err
	}
	err := d.features.keep(line)
	d.inside = err != nil
	return err
}

// recognise looks at what may be the first feature, and leaves it to be read.
func (d *document) recognise(bare bool) error {
	o := outline{listed: !bare, esri: d.esri}
	start := d.at
	if d.peek() != '{' {
		_, err := d.scalar()
		if err != nil && d.peek() != '[' {
			return err
		}
		return o.notData()
	}
	err := d.object(func(key []byte) error {
		o.see(string(key))
		if string(key) != "type" {
			return d.skip(0)
		}
		v, err := d.value()
		o.kind = string(v.text)
		return err
	})
	d.sure = o.isFeature() && (o.content || err != nil)
	switch {
	case errors.Is(err, errShort) && !d.sure && !d.named && !o.content && len(d.data)-start > limits.SniffBytes:
		return o.notData()
	case err != nil:
		return err
	case !o.isFeature(), !d.sure && !d.named, o.stac && bare:
		return o.notData()
	}
	d.at, d.sure = start, true
	return nil
}

// explain gives an error its place and its family.
func (d *document) explain(err error) error {
	failed, isSource := errors.AsType[sourceError](err)
	switch {
	case err == nil, errors.Is(err, rows.ErrNotData), errors.Is(err, errSequence):
		return err
	case isSource && (d.sure || d.named || !errors.Is(failed.error, backend.ErrInvalid)):
		return failed.error
	case isSource:
		return rows.NotDataf("%v", failed.error)
	case !d.sure && !d.named:
		return rows.NotDataf("it is not GeoJSON, nor valid JSON at line %d", d.line())
	}
	place := fmt.Sprintf("line %d", d.line())
	if d.inside {
		place += fmt.Sprintf(", feature %d", d.features.count+1)
	} else if d.features.count > 0 {
		place += fmt.Sprintf(", after feature %d", d.features.count)
	}
	if errors.Is(err, errShort) {
		return rows.Invalidf("%s: the file is cut short; copy or export it again", place)
	}
	return rows.Invalidf("%s: %w; correct the file, or export it again", place, err)
}
