package flatgeobuf

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// These are the fields of the header.
const (
	headerType = iota + 2
	headerZ
	headerM
	headerT
	headerTM
	headerColumns
	headerCount
	headerNodeSize
	headerCRS
	headerTitle
	headerDescription
	headerMetadata
)

// These are the fields of a CRS.
const (
	crsOrganization = 0
	crsCode         = 1
	crsDescription  = 3
	crsWKT          = 4
	crsCodeText     = 5
)

const (
	magicBytes = 8
	version    = 3
)

func (t *table) readHeader(opts rows.Options) error {
	var magic [magicBytes]byte
	if _, err := t.file.ReadAt(magic[:], 0); err != nil {
		return t.unread("its header", err)
	}
	if string(magic[:3]) != "fgb" || string(magic[4:7]) != "fgb" {
		return rows.Invalidf("it does not start as a FlatGeobuf file does; " +
			"check that it is the right file, or store it as it is with --raw")
	}
	if magic[3] != version {
		return rows.Invalidf("it is version %d of FlatGeobuf, and only version %d is read; "+
			"export it again with a current program", magic[3], version)
	}
	header, end, err := t.message(magicBytes)
	if err != nil {
		return t.unread("its header", err)
	}
	flag := func(slot int) bool { return header.scalar(slot, 1, 0) != 0 }
	t.geometry = converter{declared: header.scalar(headerType, 1, unknownType), z: flag(headerZ), m: flag(headerM)}
	t.timed = flag(headerT) || flag(headerTM)
	if t.timed {
		opts.Notef("the times on its vertices (T and TM) were left out, as WKB has no place for them")
	}
	const defaultNodeSize = 16
	t.count = header.scalar(headerCount, 8, 0)
	nodeSize := header.scalar(headerNodeSize, 2, defaultNodeSize)
	for _, slot := range []int{headerTitle, headerDescription, headerMetadata} {
		t.description.Enclosures.AddText(fmt.Sprint("header ", slot), header.vector(slot, 1))
	}
	t.schema.declared, err = t.schema.bind(nil, header.list(headerColumns))
	if err == nil {
		err = t.readCRS(header, opts)
	}
	if err := badMessage("its header", header, err); err != nil {
		return err
	}
	t.start = end
	return t.skipIndex(nodeSize)
}

// skipIndex moves the start past the packed R-tree, whose size follows from the count.
func (t *table) skipIndex(nodeSize uint64) error {
	const nodeBytes = 40
	if nodeSize == 0 || t.count == 0 {
		return nil
	}
	if nodeSize == 1 {
		return rows.Invalidf("its header gives an index with one entry to a node; %s", damaged)
	}
	room := uint64(t.file.Size()-t.start) / nodeBytes
	level := min(t.count, room+1)
	nodes := level
	for more := true; more; more = level > 1 {
		level = (level + nodeSize - 1) / nodeSize
		nodes += level
	}
	if nodes > room {
		return t.unread("its index", io.EOF)
	}
	t.start += int64(nodes) * nodeBytes
	return nil
}

// withEpoch matches the WKT that wraps a dynamic CRS together with the epoch of its coordinates.
var withEpoch = regexp.MustCompile(`(?is)^\s*COORDINATEMETADATA\s*\[(.*),\s*EPOCH\s*\[\s*([0-9.]+)\s*\]\s*\]\s*$`)

// readCRS keeps the WKT beside a code, as it defines codes that are not otherwise known.
func (t *table) readCRS(header object, opts rows.Options) error {
	o, ok := header.child(headerCRS)
	if !ok {
		return nil
	}
	t.description.Enclosures.AddText("CRS", o.vector(crsDescription, 1))
	wkt := string(o.vector(crsWKT, 1))
	parts := withEpoch.FindStringSubmatch(wkt)
	if parts != nil {
		epoch, err := strconv.ParseFloat(parts[2], 64)
		if err != nil {
			return malformed("%.40q is not an epoch", parts[2])
		}
		wkt, t.description.Epoch = parts[1], epoch
	}
	code := string(o.vector(crsCodeText, 1))
	number := int32(o.scalar(crsCode, 4, 0))
	if number > 0 {
		code = strconv.Itoa(int(number))
	}
	if code != "" {
		code = cmp.Or(string(o.vector(crsOrganization, 1)), "EPSG") + ":" + code
	}
	named, codeErr := parseCRS(code)
	defined, wktErr := parseCRS(wkt)
	if !defined.Known() {
		defined = named
	}
	defined.Code = cmp.Or(named.Code, defined.Code)
	t.description.CRS = defined
	for _, err := range []error{wktErr, codeErr} {
		if err != nil && !defined.Known() && !opts.CRS.Known() {
			return rows.Invalidf("its CRS cannot be read: %v; name the coordinate system with --crs", err)
		}
	}
	return nil
}

func parseCRS(text string) (crs.CRS, error) {
	if strings.TrimSpace(text) == "" {
		return crs.CRS{}, nil
	}
	return crs.Parse(strings.ToValidUTF8(text, "\ufffd"))
}
