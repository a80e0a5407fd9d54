package geopackage

import "portolan/internal/format/text"

// These are the values of an SQLite header's text encoding, other than UTF-8.
var wideEncodings = map[uint32]string{2: "utf-16le", 3: "utf-16be"}

// decode returns text as it is in a page as UTF-8, which lasts until the next call.
func (t *table) decode(stored []byte) ([]byte, error) {
	if t.wide == nil {
		return t.text.Repair(stored)
	}
	decoded, _, err := t.wide.Decode(stored, false)
	return decoded, err
}

func (t *table) chooseDecoders() (err error) {
	t.text, err = text.NewDecoder(t.opts.Encoding)
	wide := wideEncodings[t.pages.textEncoding]
	if err == nil && wide != "" {
		t.wide, err = text.NewDecoder(wide)
	}
	return err
}
