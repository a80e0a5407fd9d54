package shapefile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
)

const (
	descriptorBytes = 32 // of a field, and of the start of the header
	nameBytes       = 10
	deletedMark     = '*'
)

// none is the index of something that is not there.
const none = -1

// dbf is the dBASE table that holds a shapefile's attributes.
type dbf struct {
	file                *rows.File
	count, start, width int64
	language            byte
	fields              []field
	memos               memos
	nullFlags           field  // Visual FoxPro's hidden field; it has no width in other files
	used                int64  // the bytes of a record that its fields take
	remark              []byte // what the header has after its list of fields
	text                *decoder
}

type field struct {
	rawName                 []byte
	letter                  byte
	offset, width, decimals int
	nullBit                 int // in the null flags, or none

	name string
	kind kind
	size numberSize

	// These are for a wide date field, in which some servers write times.
	values    *infer.Column
	inferred  *infer.Type
	irregular bool
}

func (f *field) in(record []byte) []byte { return record[f.offset : f.offset+f.width] }

func badDBF(format string, args ...any) error {
	return rows.Invalidf("the .dbf %s; %s", fmt.Sprintf(format, args...), damaged)
}

func openDBF(f *rows.File) (*dbf, error) {
	header, err := f.At(0, min(f.Size(), 1<<16))
	if err != nil {
		return nil, err
	}
	if len(header) < descriptorBytes || int(little.Uint16(header[8:])) > len(header) {
		return nil, badDBF("is cut short at byte %d, in its header", f.Size())
	}
	d := &dbf{
		file: f, count: int64(little.Uint32(header[4:])), language: header[29],
		start: int64(little.Uint16(header[8:])), width: int64(little.Uint16(header[10:])),
	}
	version := header[0]
	switch {
	case d.start < descriptorBytes || d.width == 0:
		return nil, badDBF("does not start as a dBASE table does")
	case (version == 0x04 || version == 0x8c) && d.start%descriptorBytes > 2:
		return nil, badDBF("is a dBASE 7 table, which shapefiles do not use")
	case d.start+d.count*d.width > f.Size():
		return nil, badDBF("is cut short at byte %d, in record %d of %d", f.Size(), (f.Size()-d.start)/d.width+1, d.count)
	}
	return d, d.readFields(header[descriptorBytes:d.start], header[0]&0xf0 == 0x30)
}

func (d *dbf) readFields(descriptors []byte, foxPro bool) error {
	const terminator, nullable = 0x0d, 0x02
	bit := 0
	for ; len(descriptors) >= descriptorBytes; descriptors = descriptors[descriptorBytes:] {
		if descriptors[0] == terminator {
			break
		}
		name, _, _ := bytes.Cut(descriptors[:nameBytes+1], []byte{0})
		f := field{rawName: bytes.Clone(name), letter: descriptors[11], nullBit: none}
		f.width, f.decimals = int(descriptors[16]), int(descriptors[17])
		if f.letter == 'V' || f.letter == 'Q' { // The length of such a field takes a flag too.
			bit++
		}
		if foxPro && descriptors[18]&nullable != 0 {
			f.nullBit = bit
			bit++
		}
		d.fields = append(d.fields, f)
	}
	d.remark = bytes.Clone(bytes.Trim(descriptors, "\r\x00"))
	// Some programs widen text past 255 with the byte for decimals; others leave junk in it.
	d.layOut(true)
	if d.used != d.width {
		d.layOut(false)
	}
	if d.used > d.width {
		return badDBF("has fields that are wider than its records of %d bytes", d.width)
	}
	i := slices.IndexFunc(d.fields, func(f field) bool { return f.letter == '0' })
	if i >= 0 {
		d.nullFlags = d.fields[i]
		d.fields = slices.Delete(d.fields, i, i+1)
	}
	return nil
}

// layOut places the fields in a record.
func (d *dbf) layOut(wideText bool) {
	offset := 1
	for i := range d.fields {
		f := &d.fields[i]
		f.width &= 0xff
		if wideText && f.letter == 'C' {
			f.width |= f.decimals << 8
		}
		f.offset, f.kind = offset, kindOf(f)
		offset += f.width
	}
	d.used = int64(offset)
}

func (d *dbf) record(i int64) ([]byte, error) { return d.file.At(d.start+i*d.width, d.width) }

// findings is what only a pass over every record can tell.
type findings struct {
	deleted int64
	text    evidence
}

// survey passes over every record. It also learns what the fields of whole numbers and of dates really hold.
func (d *dbf) survey(ctx context.Context, opts rows.Options) (found findings, err error) {
	previous := infer.NewPrevious(opts.Previous)
	for i, f := range d.fields {
		if f.kind == dateKind && f.width > len("YYYYMMDD") {
			d.fields[i].values = previous.Column(string(f.rawName))
		}
		found.text.add(f.rawName, len(f.rawName) >= nameBytes)
	}
	for i := range d.count {
		if i%checkEvery == 0 && ctx.Err() != nil {
			return found, ctx.Err()
		}
		record, err := d.record(i)
		if err != nil {
			return found, err
		}
		if record[0] == deletedMark {
			found.deleted++
			continue
		}
		for j := range d.fields {
			f := &d.fields[j]
			switch f.kind {
			case textKind:
				cell := f.in(record)
				if !isASCII(cell) {
					found.text.add(trimText(cell))
				}
			case wholeKind:
				f.size.add(trimNumber(f.in(record)))
			case dateKind:
				f.observeDate(trimNumber(f.in(record)), int(i+1))
			case memoKind:
				memo, _ := d.memos.text(f.in(record)) // A fault is reported when the record is read.
				found.text.add(memo, false)
			}
		}
	}
	return found, nil
}

// nameFields gives each field a name of its own.
func (d *dbf) nameFields(opts rows.Options) error {
	written := make([]string, len(d.fields))
	for i, f := range d.fields {
		name, err := d.text.decode(bytes.Trim(f.rawName, " "), len(f.rawName) >= nameBytes)
		if err != nil {
			return rows.Invalidf("the name of field %d in the .dbf: %v", i+1, err)
		}
		written[i] = cmp.Or(string(name), fmt.Sprintf("field_%d", i+1))
	}
	for i, name := range new(rows.Names).TakeAll(written) {
		d.fields[i].name = name
		if name != written[i] {
			opts.Notef("the field name %q is repeated, so one column is named %q", written[i], name)
		}
	}
	return nil
}

// typeFields settles the kind of each field by what the survey found, and returns the columns.
func (d *dbf) typeFields(description *rows.Description, opts rows.Options) []arrow.Field {
	columns := make([]arrow.Field, len(d.fields))
	for i := range d.fields {
		f := &d.fields[i]
		if f.kind == wholeKind {
			f.kind = f.wholeKind(opts)
		}
		columns[i] = rows.Field(f.name, types[f.kind])
		if f.irregular {
			f.kind, f.inferred = spelledKind, f.values.Decide(f.name, infer.Habits{}, opts)
			columns[i] = f.inferred.Field(f.name, description)
		}
	}
	return columns
}

func (d *dbf) appendRecord(builders []array.Builder, i int64, record []byte) error {
	flags := d.nullFlags.in(record)
	for j := range d.fields {
		f := &d.fields[j]
		bit := f.nullBit
		if bit != none && bit/8 < len(flags) && flags[bit/8]>>(bit%8)&1 != 0 {
			builders[j].AppendNull()
		} else if err := d.appendValue(builders[j], f, f.in(record)); err != nil {
			return rows.Invalidf("record %d of the .dbf, field %q: %v", i+1, f.name, err)
		}
	}
	return nil
}
