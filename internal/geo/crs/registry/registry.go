// Package registry holds the coordinate systems and datums of EPSG, Esri and OGC.
// scripts/epsg.py writes the table and describes its lines; NOTICE gives its terms.
// Nothing is unpacked until something is looked up.
package registry

import (
	_ "embed"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Notice acknowledges the owners of the table and gives their terms. IOGP requires that it go
// with every copy of the table.
//
//go:embed NOTICE
var Notice string

//go:embed table.zst
var packed []byte

var lines = sync.OnceValue(func() []string {
	// Neither step can fail on the embedded table.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	defer decoder.Close()
	text, _ := decoder.DecodeAll(packed, nil)
	return strings.Split(string(text), "\n")
})

// find returns what follows a key on its line.
func find(key string) (string, bool) {
	all := lines()
	at, _ := slices.BinarySearch(all, key+"\t")
	if at == len(all) {
		return "", false
	}
	found, rest, _ := strings.Cut(all[at], "\t")
	if found != key {
		return "", false
	}
	return rest, true
}

func numbers(list string) (values []float64) {
	for field := range strings.SplitSeq(list, ",") {
		if value, err := strconv.ParseFloat(field, 64); err == nil {
			values = append(values, value)
		}
	}
	return values
}

// Fold drops from a name what differs between the programs that write it.
func Fold(name string) string {
	return strings.TrimSuffix(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '+' {
			return r
		}
		return -1
	}, strings.TrimPrefix(strings.ToLower(name), "d_")), "ensemble")
}

// System is a geographic, projected or compound system.
type System struct {
	Code, Name, EsriName string
	Deprecated           bool
	Area                 []float64 // Area is west, south, east and north, or empty.

	Piece      string // Piece is the key of its PROJJSON, which lacks all that the other fields give.
	Base       string // Base is the code, or the key of the piece, of its base or horizontal system.
	Conversion string
	Values     []float64 // Values are those of the conversion's parameters.
}

func readSystem(code, rest string) System {
	f := strings.Split(rest, "\t")
	return System{
		Code: code, Deprecated: f[1] != "", Name: f[2], EsriName: f[3], Area: numbers(f[4]),
		Piece: f[5], Base: f[6], Conversion: f[7], Values: numbers(f[8]),
	}
}

func isCode(key string) bool { return key != "" && !strings.ContainsAny(key[:1], "#@^") }

// Find returns the system with a code such as "EPSG:28992".
func Find(code string) (System, bool) {
	rest, ok := find(code)
	if ok && isCode(code) {
		return readSystem(code, rest), true
	}
	return System{}, false
}

// OnDatum returns the systems on the datum with that key.
func OnDatum(key string) iter.Seq[System] {
	return func(yield func(System) bool) {
		field := key + "\t"
		for _, line := range lines() {
			code, rest, _ := strings.Cut(line, "\t")
			if strings.HasPrefix(rest, field) && isCode(code) && !yield(readSystem(code, rest)) {
				return
			}
		}
	}
}

// Piece returns the PROJJSON that a System refers to.
func Piece(key string) string {
	text, _ := find(key)
	return text
}

// Datum is a geodetic datum, whatever its prime meridian.
type Datum struct {
	Key                          string // Key is the same under all the datum's names.
	SemiMajor, InverseFlattening float64
	ToWGS84                      []float64 // ToWGS84 is the seven values of WKT's TOWGS84, or empty.
}

// FindDatum returns the datum that a name can only mean.
func FindDatum(name string) (Datum, bool) {
	rest, ok := find("@" + Fold(name))
	if !ok {
		return Datum{}, false
	}
	f := strings.Split(rest, "\t")
	return Datum{
		Key: f[0], SemiMajor: numbers(f[1])[0], InverseFlattening: numbers(f[2])[0], ToWGS84: numbers(f[3]),
	}, true
}

// VerticalKey returns a key that is the same for all the names of a vertical datum.
func VerticalKey(name string) string {
	if key, ok := find("^" + Fold(name)); ok {
		return key
	}
	return Fold(name)
}
