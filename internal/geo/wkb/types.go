package wkb

// Kind is a geometry type, without its dimensions.
type Kind uint8

// The kinds, numbered as in WKB.
const (
	Point Kind = iota + 1
	LineString
	Polygon
	MultiPoint
	MultiLineString
	MultiPolygon
	GeometryCollection
)

// These kinds are not GeoParquet's. Package curve turns them into those that are.
const (
	CircularString Kind = iota + 8
	CompoundCurve
	CurvePolygon
	MultiCurve
	MultiSurface
	PolyhedralSurface Kind = iota + 10
	TIN
	Triangle
)

// Type is a kind and its dimensions beyond x and y.
type Type struct {
	Kind Kind
	Z, M bool
}

var kindNames = [...]string{
	"", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection",
	"CircularString", "CompoundCurve", "CurvePolygon", "MultiCurve", "MultiSurface",
	PolyhedralSurface: "PolyhedralSurface", TIN: "TIN", Triangle: "Triangle",
}

// IsKind reports whether a geometry can have that code, which has no dimensions in it.
func IsKind(code uint64) bool { return code < uint64(len(kindNames)) && kindNames[code] != "" }

// Holds reports whether a kind of geometry may have a part of another.
func (k Kind) Holds(part Kind) bool {
	switch k {
	case GeometryCollection:
		return true
	case CompoundCurve:
		return part == LineString || part == CircularString
	case CurvePolygon, MultiCurve:
		return part == CompoundCurve || CompoundCurve.Holds(part)
	case MultiSurface:
		return part == Polygon || part == CurvePolygon || part == Triangle
	case PolyhedralSurface, TIN:
		return part == Polygon || part == Triangle
	}
	return part == Type{Kind: k}.Single().Kind
}

// String returns the name that GeoParquet uses, such as "MultiPolygon Z".
func (t Type) String() string {
	switch {
	case t.Z && t.M:
		return kindNames[t.Kind] + " ZM"
	case t.Z:
		return kindNames[t.Kind] + " Z"
	case t.M:
		return kindNames[t.Kind] + " M"
	}
	return kindNames[t.Kind]
}

// TypeOf returns the type that has an ISO code, whose thousands say which dimensions there are.
func TypeOf(code uint32) Type {
	return Type{Kind: Kind(code % 1000), Z: code/1000&1 != 0, M: code/1000&2 != 0}
}

// code is the reverse of TypeOf.
func (t Type) code() uint32 {
	code := uint32(t.Kind)
	if t.Z {
		code += 1000
	}
	if t.M {
		code += 2000
	}
	return code
}

// Dimensions returns how many numbers a vertex has.
func (t Type) Dimensions() int {
	switch {
	case t.Z && t.M:
		return 4
	case t.Z || t.M:
		return 3
	}
	return 2
}

// Single returns the type with a multi kind replaced by the kind of its parts.
func (t Type) Single() Type {
	if t.Kind >= MultiPoint && t.Kind <= MultiPolygon {
		t.Kind -= MultiPoint - Point
	}
	return t
}
