package convert

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/internal/base/bounded"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
	"portolan/internal/format/raster"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
	"portolan/internal/geo/crs"
)

// This file reads what the side files of a raster or a CSV file say of it.

func endsIn(ending string) func(string) bool {
	return func(path string) bool { return strings.HasSuffix(strings.ToLower(path), ending) }
}

// sideText returns the path and the text of the first side file of a kind. Both are empty if there is none.
func (j *Job) sideText(wanted func(path string) bool) (path string, text []byte, _ error) {
	at := slices.IndexFunc(j.Sides, wanted)
	if at < 0 {
		return "", nil, nil
	}
	f, err := os.Open(j.Sides[at])
	if err != nil {
		return "", nil, err
	}
	defer f.Close()
	data, fits, err := bounded.ReadAll(f, limits.SideFileBytes)
	if err == nil && !fits {
		err = rows.Invalidf("%s is larger than the limit of %d MiB; remove it", f.Name(), limits.SideFileBytes>>20)
	}
	if err != nil {
		return "", nil, err
	}
	text, err = textfile.Decode(data)
	if err != nil { // Only the names in it can be in a code page.
		text = bytes.ToValidUTF8(bytes.TrimRight(data, "\x00"), []byte("?"))
	}
	return j.Sides[at], bytes.TrimSpace(text), nil
}

// parseSideCRS reads a definition in a side file. One that cannot be read matters only if --crs does not overrule it.
func (j *Job) parseSideCRS(path, definition string) (crs.CRS, error) {
	if definition == "" {
		return crs.CRS{}, nil
	}
	system, err := crs.Parse(definition)
	if err != nil && j.Flags.CRS == "" {
		return system, named(path, rows.Invalidf("its CRS cannot be read: %v; name the coordinate system with --crs", err))
	}
	return system, nil
}

// projection returns the CRS in the .prj, if there is one.
func (j *Job) projection() (crs.CRS, error) {
	path, text, err := j.sideText(endsIn(".prj"))
	if err != nil {
		return crs.CRS{}, err
	}
	return j.parseSideCRS(path, string(text))
}

// readCSVSides gives a CSV file's reader its .csvt, and returns the CRS in its .prj.
func (j *Job) readCSVSides(opts *rows.Options) (crs.CRS, error) {
	if j.Format != Delimited {
		return crs.CRS{}, nil
	}
	_, types, err := j.sideText(endsIn(".csvt"))
	if err != nil {
		return crs.CRS{}, err
	}
	opts.Types = string(types)
	system, err := j.projection()
	if !opts.CRS.Known() {
		opts.CRS = system
	}
	return system, err
}

// projected is a table whose CRS is in a side file, unless its own values declare one.
type projected struct {
	rows.Table
	system crs.CRS
}

func (p projected) Describe() rows.Description {
	d := p.Table.Describe()
	if !d.CRS.Known() {
		d.CRS = p.system
	}
	return d
}

// Raster returns what a raster's header and its side files say, with the CRS that the flags give.
func (j *Job) Raster() (*raster.Info, error) {
	f, err := os.Open(j.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := raster.Read(f, j.Size)
	if err != nil || info.Degrees {
		return info, named(j.Path, err)
	}
	err = errors.Join(j.useAuxiliary(info), j.useWorldFile(info))
	if err == nil && !info.CRS.Known() {
		info.CRS, err = j.projection()
	}
	if err != nil || info.Box == nil {
		return info, err
	}
	info.CRS, err = j.system(info.CRS)
	return info, named(j.Path, err)
}

func (j *Job) useAuxiliary(info *raster.Info) error {
	path, text, err := j.sideText(endsIn(".aux.xml"))
	if err != nil || len(text) == 0 {
		return err
	}
	definition, err := info.UseAuxiliary(text)
	if err != nil {
		return named(path, err)
	}
	system, err := j.parseSideCRS(path, definition)
	if system.Known() {
		info.CRS = system
	}
	return err
}

func (j *Job) useWorldFile(info *raster.Info) error {
	path, text, err := j.sideText(sides.IsWorldFile)
	if err != nil || path == "" {
		return err
	}
	return named(path, info.UseWorldFile(text))
}

// IsPlacedPicture reports whether a file is a picture, such as a scan, that its side files place on Earth.
func IsPlacedPicture(path string, beside []string) bool {
	isPicture := slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif"}, strings.ToLower(filepath.Ext(path)))
	return isPicture && (slices.ContainsFunc(beside, sides.IsWorldFile) || slices.ContainsFunc(beside, endsIn(".aux.xml")))
}
