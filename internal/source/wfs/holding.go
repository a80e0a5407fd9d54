package wfs

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"portolan/internal/format/spool"
	"portolan/internal/source/service"
)

// holding keeps features on disk until all their pages have come. The geometries go into one GML file, which
// GDAL reads. The other values wait in a second file, because without the schema GDAL would misplace some.
type holding struct {
	count     int // So many features have been added, and not yet read back.
	bytes     int64
	hasShapes bool

	gmlFile, valuesFile *os.File
	gml, values         *bufio.Writer
	encoder             *gob.Encoder
	decoder             *gob.Decoder // It is nil until finish.
}

const gmlStart = `<?xml version="1.0" encoding="UTF-8"?>
<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs/2.0" xmlns:gml="http://www.opengis.net/gml/3.2">`

// newHolding makes the files in a folder. The caller removes them.
func newHolding(dir string) (*holding, error) {
	gmlFile, err := os.CreateTemp(dir, "*.gml")
	if err != nil {
		return nil, err
	}
	valuesFile, err := os.CreateTemp(dir, "*.gob")
	if err != nil {
		discard(gmlFile)
		return nil, err
	}
	h := &holding{
		gmlFile: gmlFile, gml: bufio.NewWriterSize(gmlFile, 1<<20),
		valuesFile: valuesFile, values: bufio.NewWriterSize(valuesFile, 1<<20),
	}
	h.encoder = gob.NewEncoder(h.values)
	_, _ = h.gml.WriteString(gmlStart) // Flush returns any error.
	return h, nil
}

func (h *holding) add(features []service.Feature) error {
	for _, f := range features {
		h.count++
		h.hasShapes = h.hasShapes || f.Shape != nil
		h.bytes += int64(len(f.Shape))
		for _, v := range f.Values {
			h.bytes += int64(len(v.Text))
		}
		fmt.Fprintf(h.gml, `<wfs:member><row gml:id="r%d"><shape>%s</shape></row></wfs:member>`, h.count, f.Shape)
		if err := h.encoder.Encode(f.Values); err != nil {
			return err
		}
	}
	return nil
}

// finish completes the GML file, and goes back to the first feature's values.
func (h *holding) finish() error {
	_, _ = h.gml.WriteString("</wfs:FeatureCollection>") // Flush returns any error.
	if err := h.gml.Flush(); err != nil {
		return err
	}
	if err := h.values.Flush(); err != nil {
		return err
	}
	h.decoder = gob.NewDecoder(h.valuesFile)
	_, err := h.valuesFile.Seek(0, io.SeekStart)
	return err
}

// next returns the values of the next feature.
func (h *holding) next() (values []spool.Value, _ error) {
	h.count--
	if err := h.decoder.Decode(&values); err != nil {
		return nil, fmt.Errorf("read its features back: %w", err)
	}
	return values, nil
}

func (h *holding) remove() {
	discard(h.gmlFile)
	discard(h.valuesFile)
}

// discard ignores a failure, because the whole scratch folder goes in the end.
func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}
