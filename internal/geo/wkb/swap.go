package wkb

// Swap exchanges x and y in every vertex of a geometry.
func Swap(geometry []byte) error {
	swap := func(p *Path) {
		for rest := p.data; len(rest) >= VertexBytes; rest = rest[p.stride:] {
			x, y := (*[8]byte)(rest), (*[8]byte)(rest[8:])
			*x, *y = *y, *x
		}
	}
	_, err := (&Walker{Curves: true, Visit: swap}).Walk(geometry)
	return err
}
