package thumbnail

import (
	"image"
	"math"

	"golang.org/x/image/draw"

	"portolan/internal/geo"
	"portolan/internal/geo/sketch"
)

// Side is how many pixels a raster's picture needs each way, at most.
const Side = width

// Raster is a picture, and its extent in degrees.
type Raster struct {
	Picture image.Image
	Extent  *geo.Extent
}

// DrawRasters returns a PNG of one raster as it is, or of several where they lie.
func DrawRasters(rasters []Raster) ([]byte, error) {
	var all *geo.Extent
	corners := make([]sketch.Path, len(rasters))
	if len(rasters) == 1 {
		size := rasters[0].Picture.Bounds().Size()
		all = &geo.Extent{MaxX: float64(size.X), MaxY: float64(size.Y)}
		corners[0].Points = []sketch.Point{at(0, all.MaxY), at(all.MaxX, 0)}
	} else {
		for i, r := range rasters {
			b := r.Extent.Degrees()
			all, corners[i].Points = geo.Union(all, r.Extent), []sketch.Point{at(b[0], b[3]), at(b[2], b[1])}
		}
	}
	toPixels(corners, sketch.FrameOf(all, len(rasters) > 1), len(rasters) > 1)

	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(canvas, canvas.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
	whole := func(v float64) int { return int(math.Round(v)) }
	for i, r := range rasters {
		a, b := corners[i].Points[0], corners[i].Points[1]
		place := image.Rect(whole(a.X), whole(a.Y), whole(b.X), whole(b.Y))
		draw.NearestNeighbor.Scale(canvas, place, r.Picture, r.Picture.Bounds(), draw.Over, nil)
	}
	return encode(canvas)
}
