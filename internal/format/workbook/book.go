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
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

type book struct {
	file  *os.File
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
	file, err := os.Open(name)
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
	info, err := b.file.Stat()
	if err != nil {
		return err
	}
	// Through a section, a bad offset is the end of the file and not an error of the disk.
	whole := io.NewSectionReader(b.file, 0, info.Size())
	const compoundFile = "\xd0\xcf\x11\xe0"
	start := make([]byte, len(compoundFile))
	if n, _ := whole.ReadAt(start, 0); string(start[:n]) == compoundFile {
		return rows.Unreadf("it has a password, or is in the older .xls format; save it as .xlsx without one")
	}
	archive, err := rows.OpenZip(whole)
	if err != nil {
		return err
	}
	b.all, b.room = archive.File, limits.Unpacked(info.Size())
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
	content, err := b.small(folder + "_rels/" + base + ".rels")
	if err != nil {
		return nil, err
	}
	var list struct{ Relationship []link }
	if err := xml.Unmarshal(content, &list); err != nil {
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
	outline, err := b.outline(main, links["type styles"])
	if err != nil {
		return err
	}
	defer outline.Close()
	properties, err := outline.GetWorkbookProps()
	if err != nil {
		return err
	}
	b.epoch.is1904 = properties.Date1904 != nil && *properties.Date1904
	calculation, err := outline.GetCalcProps()
	if err != nil {
		return err
	}
	b.recalculates = calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad
	b.styles = stylesOf(outline)
	seen := map[*zip.File]bool{nil: true}
	for _, s := range outline.WorkBook.Sheets.Sheet {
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

// outline gives excelize a workbook of only the list of sheets and the styles, since it unpacks all that it is given.
func (b *book) outline(main, styles string) (*excelize.File, error) {
	const links = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
		`<Relationship Id="a" Type="` +
		excelize.SourceRelationshipOfficeDocument + `" Target="xl/workbook.xml"/></Relationships>`
	parts := map[string][]byte{"_rels/.rels": []byte(links)}
	var err error
	parts["xl/workbook.xml"], err = b.small(main)
	if err == nil && styles != "" {
		parts["xl/styles.xml"], err = b.small(styles)
	}
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range parts {
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		if err == nil {
			_, err = part.Write(content)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return excelize.OpenReader(&packed)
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
