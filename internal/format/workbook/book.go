package workbook

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

type book struct {
	file  *rows.File
	all   []*zip.File
	parts map[string]*zip.File // by their names in lower case
	room  int64                // the most bytes that its parts, or the cells of a sheet, may take

	sheets  []*sheet
	strings sharedStrings
	styles  []style
	epoch   epoch

	recalculates bool // its writer asks that formulas be worked out when it is opened
}

type sheet struct {
	name          string
	part          *zip.File
	hidden, empty bool
	unplaced      error // why its first rows give no geometry
}

func openBook(ctx context.Context, name string) (*book, error) {
	file, err := rows.OpenFile(name)
	if err != nil {
		return nil, err
	}
	b := &book{file: file, parts: map[string]*zip.File{}}
	err = b.readParts()
	if err == nil {
		err = b.readOutline(ctx)
	}
	if err != nil {
		return nil, errors.Join(damaged(err), file.Close())
	}
	return b, nil
}

// damaged puts an error in its family, unless it has one or is not the file's fault.
func damaged(err error) error {
	_, ofDisk := errors.AsType[*fs.PathError](err)
	isClear := errors.Is(err, backend.ErrInvalid) || errors.Is(err, rows.ErrNotData)
	if err == nil || ofDisk || isClear || errors.Is(err, context.Canceled) {
		return err
	}
	return rows.Invalidf("it is damaged, or is no .xlsx workbook (%v); save it again", err)
}

func (b *book) readParts() error {
	const compoundFile = "\xd0\xcf\x11\xe0"
	start := make([]byte, len(compoundFile))
	n, _ := b.file.ReadAt(start, 0)
	if string(start[:n]) == compoundFile {
		return rows.Unreadf("it has a password, or is in the older .xls format; save it as .xlsx without one")
	}
	archive, err := rows.OpenZip(b.file)
	if err != nil {
		return err
	}
	b.all, b.room = archive.File, limits.Unpacked(b.file.Size())
	for _, part := range b.all {
		b.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	return nil
}

type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// links returns what a part links to, by ID and by the last word of the type. The workbook itself is named "".
func (b *book) links(name string) (map[string]string, error) {
	folder, base := path.Split(name)
	var list struct{ Relationship []link }
	if err := b.decode(folder+"_rels/"+base+".rels", &list); err != nil {
		return nil, err
	}
	targets := map[string]string{}
	for _, l := range list.Relationship {
		target := strings.ToLower(strings.ReplaceAll(l.Target, `\`, "/"))
		if !path.IsAbs(target) {
			target = path.Join(folder, target)
		}
		targets[l.ID] = strings.TrimPrefix(target, "/")
		targets["type "+path.Base(l.Type)] = targets[l.ID]
	}
	return targets, nil
}

// small returns a part that is held in memory.
func (b *book) small(name string) ([]byte, error) {
	part := b.parts[name]
	if part == nil {
		return nil, fmt.Errorf("it lacks %.100q", name)
	}
	if part.UncompressedSize64 > limits.WorkbookPartBytes {
		return nil, rows.Invalidf("its part %.100q is larger than the limit of %d MiB; copy the cells to a new workbook",
			name, limits.WorkbookPartBytes>>20)
	}
	content, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// decode reads a small part of XML into a struct.
func (b *book) decode(name string, into any) error {
	content, err := b.small(name)
	if err != nil {
		return err
	}
	d := xml.NewDecoder(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop)))
	d.CharsetReader = func(name string, source io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(name), "utf") { // Its byte order mark has had it decoded.
			return source, nil
		}
		encoding, err := text.Encoding(name)
		if err != nil {
			return nil, fmt.Errorf("the encoding %.40q is not known", name)
		}
		return encoding.NewDecoder().Reader(source), nil
	}
	return d.Decode(into)
}

// outline is the workbook's main part.
type outline struct {
	Properties struct {
		Date1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Calculation struct {
		OnLoad bool `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		ID    string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

func (b *book) readOutline(ctx context.Context) error {
	top, err := b.links("")
	if err != nil {
		return err
	}
	main := top["type officeDocument"]
	links, err := b.links(main)
	if err != nil {
		return err
	}
	var whole outline
	if err := b.decode(main, &whole); err != nil {
		return err
	}
	b.epoch.is1904, b.recalculates = whole.Properties.Date1904, whole.Calculation.OnLoad
	if err := b.readStyles(links["type styles"]); err != nil {
		return err
	}
	seen := map[*zip.File]bool{nil: true}
	for _, s := range whole.Sheets {
		part := b.parts[links[s.ID]]
		if s.ID == "" && s.State == "veryHidden" { // Excel lists a module of macros like this.
			continue
		}
		if seen[part] {
			return fmt.Errorf("the sheet %.100q has no part of its own", s.Name)
		}
		seen[part] = true
		b.sheets = append(b.sheets, &sheet{name: s.Name, part: part, hidden: s.State != "" && s.State != "visible"})
	}
	return b.strings.read(ctx, b.parts[links["type sharedStrings"]])
}

var timeOfSaving = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+`)

// enclose takes account of the parts other than a sheet, such as comments, pictures and the author's name.
func (b *book) enclose(ctx context.Context, chosen *sheet, enclosures *rows.Enclosures) error {
	b.strings.encloseUnused(enclosures)
	const properties = "docprops/core.xml"
	for _, part := range b.all {
		if part == chosen.part || part == b.strings.part {
			continue
		}
		if part == b.parts[properties] {
			content, err := b.small(properties)
			if err != nil {
				return damaged(err)
			}
			enclosures.Add(properties, timeOfSaving.ReplaceAll(content, nil))
			continue
		}
		content, err := part.Open()
		if err == nil {
			err = errors.Join(enclosures.AddFrom(ctx, part.Name, content), content.Close())
		}
		if err != nil {
			return damaged(err)
		}
	}
	return nil
}
