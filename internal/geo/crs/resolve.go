package crs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"portolan/internal/base/limits"
)

// resolved is all that follows from a CRS.
type resolved struct {
	*system
	doc *document // The document is empty if there is neither a definition nor a registered code.
	err error     // This says why the document is empty.

	toLonLat   func() (func(x, y float64) (lon, lat float64), error)
	registered func() *document // This returns the registry's version of the same system, or nil.
}

var cache = sync.OnceValue(func() *lru.Cache[CRS, *resolved] {
	recent, _ := lru.New[CRS, *resolved](64) // Only a size below 1 fails.
	return recent
})

func (c CRS) resolve() *resolved {
	r, ok := cache().Get(c)
	if ok {
		return r
	}
	r = new(resolved)
	r.doc, r.err = c.document()
	r.system = describe(r.doc)
	r.toLonLat = sync.OnceValues(func() (func(x, y float64) (lon, lat float64), error) {
		if r.err != nil {
			return nil, r.err
		}
		return r.transformer()
	})
	r.registered = sync.OnceValue(func() *document { return registered(r.doc) })
	cache().Add(c, r)
	return r
}

// document prefers the definition to the code, as PROJ does, unless it says too little.
func (c CRS) document() (*document, error) {
	var doc *document
	err := errors.New("the CRS is not known")
	if c.Definition != "" {
		doc, err = readDefinition(c.Definition)
		if err == nil && describe(doc).complete() {
			return doc, nil
		}
	} else if c.Code != "" {
		err = fmt.Errorf("%.60s is not among the geographic and projected systems of EPSG, Esri and OGC", c.Code)
	}
	if c.Code == Default.Code || c.Code == wgs84Code {
		return wgs84Document(), nil
	}
	if listed := lookUp(c.Code); listed != nil {
		return listed, nil
	}
	if err != nil {
		return &document{}, err
	}
	return doc, nil
}

var (
	wktStart  = regexp.MustCompile(`^[A-Za-z_]+\s*[\[(]`)
	projStart = regexp.MustCompile(`^(?:\+\S+\s+)*\+?proj\s*=`)
)

func readDefinition(text string) (*document, error) {
	switch {
	case len(text) > limits.CRSBytes:
		return nil, fmt.Errorf("its definition is longer than the limit of %d bytes", limits.CRSBytes)
	case strings.HasPrefix(text, "{"):
		return readProjJSON(text)
	case wktStart.MatchString(text):
		return readWKT(text)
	case projStart.MatchString(text):
		return readProjString(text)
	}
	return nil, fmt.Errorf("%.60q is neither PROJJSON, WKT, a PROJ string nor a code such as EPSG:4326", text)
}

// registered returns the registry's version of a document, or nil. A document that was
// edited and kept its identifier has none.
func registered(doc *document) *document {
	code := doc.code()
	if code == "" {
		code = identify(doc)
	}
	listed := lookUp(code)
	if listed != nil && describe(listed).sameGrid(describe(doc)) {
		return listed
	}
	return nil
}

// projJSON returns the document whole, or nil if it is of a kind that is not understood.
func (r *resolved) projJSON() json.RawMessage {
	doc := *cmp.Or(r.registered(), r.doc)
	if r.registered() == nil && len(doc.Components) > 0 && r.complete() {
		flat := doc.Components[0]
		doc.Components = append([]*document{cmp.Or(registered(flat), flat)}, doc.Components[1:]...)
	}
	if r.kind == "" {
		return nil
	}
	doc.Schema = projJSONSchema
	data, _ := json.Marshal(doc) // The data is nil if a number has overflowed.
	return data
}
