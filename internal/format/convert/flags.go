package convert

import (
	"slices"

	"portolan/backend"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
	"portolan/internal/geo/crs"
)

// Flags say how one file is read. They are stored with its asset.
type Flags struct {
	CRS           string `json:"crs,omitempty"`
	Layer         string `json:"layer,omitempty"`
	Encoding      string `json:"encoding,omitempty"`
	Delimiter     string `json:"delimiter,omitempty"`
	X             string `json:"x,omitempty"`
	Y             string `json:"y,omitempty"`
	Geometry      string `json:"geometry,omitempty"`
	TruncateNanos bool   `json:"truncate_nanos,omitempty"`
	KeepSource    bool   `json:"keep_source,omitempty"`
	Raw           bool   `json:"raw,omitempty"`
	Optimize      bool   `json:"optimize,omitempty"` // only on Parquet, as the others always are
}

func set[T any](flag *T, given *T) {
	if given != nil {
		*flag = *given
	}
}

// With returns remembered flags with those that are given now. Optimize is the
// collection's to remember, and is left alone.
func (f Flags) With(given backend.InputOptions) Flags {
	if given.Geometry != nil {
		f.X, f.Y = "", ""
	} else if given.X != nil {
		f.Geometry = ""
	}
	asksForRows := given.Layer != nil || given.Geometry != nil || given.X != nil
	if given.Raw == nil && asksForRows {
		f.Raw = false
	}
	set(&f.CRS, given.CRS)
	set(&f.Layer, given.Layer)
	set(&f.Encoding, given.Encoding)
	set(&f.Delimiter, given.Delimiter)
	set(&f.X, given.X)
	set(&f.Y, given.Y)
	set(&f.Geometry, given.Geometry)
	set(&f.TruncateNanos, given.TruncateNanos)
	set(&f.KeepSource, given.KeepSource)
	set(&f.Raw, given.Raw)
	return f
}

// uses is a set of flags.
type uses uint

const (
	usesCRS uses = 1 << iota
	usesLayer
	usesEncoding
	usesDelimiter
	usesGeometry
	usesNanos
	usesOptimize
)

// For returns the flags that mean something for a format, which may be nil.
func (f Flags) For(format *Format) (kept Flags) {
	if format == nil {
		return kept
	}
	if f.Raw {
		return Flags{Raw: true}
	}
	if format.uses&usesCRS != 0 {
		kept.CRS = f.CRS
	}
	if format.uses&usesLayer != 0 {
		kept.Layer, kept.KeepSource = f.Layer, f.KeepSource
	}
	if format.uses&usesEncoding != 0 {
		kept.Encoding = f.Encoding
	}
	if format.uses&usesDelimiter != 0 {
		kept.Delimiter = f.Delimiter
	}
	if format.uses&usesGeometry != 0 {
		kept.Geometry = f.Geometry
		kept.X, kept.Y = f.X, f.Y
	}
	kept.TruncateNanos = f.TruncateNanos && format.uses&usesNanos != 0
	kept.Optimize = f.Optimize && format.uses&usesOptimize != 0
	return kept
}

// Names returns the command-line names of the flags that are set, other than --optimize and --raw.
func (f Flags) Names() (names []string) {
	for name, isSet := range map[string]bool{
		"--crs": f.CRS != "", "--layer": f.Layer != "", "--encoding": f.Encoding != "",
		"--delimiter": f.Delimiter != "", "--x": f.X != "", "--geometry": f.Geometry != "",
		"--truncate-nanos": f.TruncateNanos, "--keep-source": f.KeepSource,
	} {
		if isSet {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Check refuses options that no file could be read with.
func Check(given backend.InputOptions) error {
	f := Flags{}.With(given)
	if f.Raw && (len(f.Names()) > 0 || (given.Optimize != nil && *given.Optimize)) {
		return rows.Invalidf("--raw stores files without reading them, so no other input flag can go with it; choose one")
	}
	if f.Encoding != "" {
		if _, err := text.Encoding(f.Encoding); err != nil {
			return err
		}
	}
	if f.CRS == "" {
		return nil
	}
	system, err := crs.Parse(f.CRS)
	if err == nil {
		err = system.Check()
	}
	if err != nil {
		return rows.Invalidf("--crs cannot be used: %w; check the code or the definition", err)
	}
	return nil
}
