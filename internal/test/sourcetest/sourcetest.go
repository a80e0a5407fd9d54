// Package sourcetest is a small server of one layer of trees, as a file and as each kind of service.
// It misbehaves on request.
package sourcetest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// These are the paths of the layer.
const (
	ArcGIS = "/rest/services/Trees/FeatureServer/0"
	OGCAPI = "/api/collections/trees"
	WFS    = "/wfs"
	File   = "/files/trees.csv"
)

// Server is safe for concurrent use. Change it only in Edit, or in a hook.
type Server struct {
	URL string
	IDs []int // These are the trees, in the order in which they are served.

	Cap           int    // It is the most trees in a reply.
	Token         string // Every request must have it, unless it is empty.
	Edited        int    // It is the time of the last edit, or zero if the server does not tell.
	IgnoresOffset bool
	SwapsAxes     bool
	Uncounted     bool // It states no count.
	Unlinked      bool // It links to no next page.
	Cursors       bool // Its links do not show their offsets.
	CapsIDs       bool
	OwnCRS        bool // It offers OGC API a CRS that has its latitude first.

	// Hook sees each request first, and returns true if it has answered. page counts the requests for trees, and
	// is zero for any other.
	Hook func(w http.ResponseWriter, r *http.Request, page int) bool

	mu       sync.Mutex
	pages    int
	requests []*http.Request
}

// New starts a server of so many trees. It also serves as a proxy for any host.
func New(t testing.TB, trees int) *Server {
	s := &Server{Cap: 10}
	for id := range trees {
		s.IDs = append(s.IDs, id+1)
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Edit changes the server between two requests.
func (s *Server) Edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Requests returns those that have come since the last call.
func (s *Server) Requests() (requests []*http.Request) {
	s.Edit(func() { requests, s.requests = s.requests, nil })
	return requests
}

// Place returns where a tree is.
func Place(id int) (lon, lat float64) { return 5 + float64(id)/1024, 52 + float64(id)/2048 }

func (s *Server) place(id int) (x, y float64) {
	x, y = Place(id)
	if s.SwapsAxes {
		return y, x
	}
	return x, y
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = r.ParseForm() // A form that cannot be read gives a wrong reply, which the test sees.
	s.requests = append(s.requests, r)
	page := 0
	isGetFeature := r.FormValue("REQUEST") == "GetFeature" && r.FormValue("RESULTTYPE") == ""
	if r.Form.Has("outFields") || strings.HasSuffix(r.URL.Path, "/items") || isGetFeature || r.URL.Path == File {
		s.pages++
		page = s.pages
	}
	hasToken := r.Header.Get("Authorization") == "Bearer "+s.Token || r.FormValue("token") == s.Token
	switch {
	case s.Hook != nil && s.Hook(w, r, page):
	case s.Token != "" && !hasToken:
		w.WriteHeader(http.StatusUnauthorized)
	case strings.HasPrefix(r.URL.Path, "/rest/"):
		s.arcgis(w, r)
	case strings.HasPrefix(r.URL.Path, "/api"):
		s.ogcapi(w, r)
	case r.URL.Path == WFS:
		s.wfs(w, r)
	case r.URL.Path == File:
		s.file(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) file(w http.ResponseWriter, r *http.Request) {
	if tag := fmt.Sprintf(`"%d"`, s.Edited); s.Edited > 0 {
		w.Header().Set("ETag", tag)
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	fmt.Fprintln(w, "id,code,lon,lat")
	for _, id := range s.IDs {
		x, y := s.place(id)
		fmt.Fprintf(w, "%d,%05d,%v,%v\n", id, id, x, y)
	}
}

// window returns the trees of a page, and the offset of the next or zero.
func (s *Server) window(offset, size string) (ids []int, next int) {
	start, _ := strconv.Atoi(offset)
	if s.IgnoresOffset {
		start = 0
	}
	most, err := strconv.Atoi(size)
	if err != nil || most > s.Cap {
		most = s.Cap
	}
	ids = s.IDs[min(start, len(s.IDs)):min(start+most, len(s.IDs))]
	if start+most < len(s.IDs) && !s.Unlinked {
		next = start + most
	}
	return ids, next
}

func join(ids []int, separator string, spell func(id int) string) string {
	var parts []string
	for _, id := range ids {
		parts = append(parts, spell(id))
	}
	return strings.Join(parts, separator)
}

func (s *Server) arcgis(w http.ResponseWriter, r *http.Request) {
	ids := s.IDs
	for clause := range strings.SplitSeq(r.FormValue("where"), " AND ") {
		var operator string
		var bound int
		_, err := fmt.Sscanf(strings.Trim(clause, "()"), "id %s %d", &operator, &bound)
		if err == nil && !s.IgnoresOffset {
			fails := func(id int) bool { return !strings.Contains(operator, "<=>"[cmp.Compare(id, bound)+1:][:1]) }
			ids = slices.DeleteFunc(slices.Clone(ids), fails)
		}
	}
	switch {
	case strings.HasSuffix(r.URL.Path, "FeatureServer"):
		fmt.Fprintln(w, `{"layers": [{"id": 0, "name": "Street trees"}, {"id": 1, "name": "Stumps"},
			{"id": 2, "name": "All", "subLayerIds": [0, 1]}]}`)
	case !strings.HasSuffix(r.URL.Path, "/query"):
		fmt.Fprintf(w, `{"name": "Street trees", "copyrightText": "CC BY 4.0", "geometryType": "esriGeometryPoint",
			"maxRecordCount": 1000, "editingInfo": {"lastEditDate": %d},
			"extent": {"xmin": 5, "ymin": 52, "xmax": 7, "ymax": 53, "spatialReference": {"wkid": 4289}},
			"fields": [{"name": "id", "type": "esriFieldTypeOID"},
			{"name": "code", "type": "esriFieldTypeString", "alias": "Tag"},
			{"name": "height", "type": "esriFieldTypeDouble"}, {"name": "planted", "type": "esriFieldTypeDate"},
			{"name": "state", "type": "esriFieldTypeSmallInteger",
			"domain": {"codedValues": [{"code": 1, "name": "Sound"}, {"code": 2, "name": "Ill"}]}}]}`, s.Edited)
	case r.FormValue("returnCountOnly") != "":
		fmt.Fprintf(w, `{"count": %d}`, len(ids))
	case r.FormValue("returnIdsOnly") != "":
		if s.CapsIDs {
			ids = ids[:min(len(ids), s.Cap)]
		}
		fmt.Fprintf(w, `{"objectIds": [%s]}`, join(ids, ",", strconv.Itoa))
	default:
		asked := strings.Split(r.FormValue("objectIds"), ",")
		if r.Form.Has("objectIds") && !s.IgnoresOffset {
			ids = slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return !slices.Contains(asked, strconv.Itoa(id)) })
		}
		features := join(ids[:min(len(ids), s.Cap)], ",", func(id int) string {
			x, y := s.place(id)
			return fmt.Sprintf(`{"attributes": {"id": %d, "code": "%05d", "height": 3, "planted": 86400000, "state": null},
				"geometry": {"x": %v, "y": %v}}`, id, id, x, y)
		})
		fmt.Fprintf(w, `{"spatialReference": {"wkid": 4289}, "features": [%s]}`, features)
	}
}

// amersfoort is a CRS that is used only in the Netherlands.
const amersfoort = "http://www.opengis.net/def/crs/EPSG/0/4289"

func (s *Server) ogcapi(w http.ResponseWriter, r *http.Request) {
	stored := ""
	if s.OwnCRS {
		stored = amersfoort
	}
	collection := fmt.Sprintf(`{"id": "trees", "title": "Street trees", "itemType": "feature", "storageCrs": %q,
		"crs": [%[1]q], "extent": {"spatial": {"bbox": [[5, 52, 7, 53]]}},
		"links": [{"rel": "http://www.opengis.net/def/rel/ogc/1.0/queryables"}]}`, stored)
	switch strings.TrimPrefix(r.URL.Path, "/api") {
	case "":
		fmt.Fprintln(w, `{"links": [{"rel": "data"}, {"rel": "conformance"}]}`)
	case "/collections":
		fmt.Fprintf(w, `{"collections": [%s]}`, collection)
	case "/collections/trees":
		fmt.Fprintln(w, collection)
	case "/collections/trees/queryables":
		fmt.Fprintln(w, `{"properties": {"height": {"type": "number", "title": "In metres"}, "near": {"type": "string"}}}`)
	default:
		s.items(w, r)
	}
}

func (s *Server) items(w http.ResponseWriter, r *http.Request) {
	ids, next := s.window(r.FormValue("offset")+strings.TrimPrefix(r.FormValue("cursor"), "c"), r.FormValue("limit"))
	members := ""
	if !s.Uncounted {
		members = fmt.Sprintf(`"numberMatched": %d,`, len(s.IDs))
	}
	if next > 0 {
		parameter := map[bool]string{false: "offset=", true: "cursor=c"}[s.Cursors]
		members += fmt.Sprintf(`"links": [{"rel": "next", "href": "http://127.0.0.1:1%s/items?%s%d"}],`,
			OGCAPI, parameter, next)
	}
	if r.Form.Has("crs") {
		w.Header().Set("Content-Crs", "<"+r.FormValue("crs")+">")
	}
	features := join(ids, ",", func(id int) string {
		x, y := s.place(id)
		if r.Form.Has("crs") {
			x, y = y, x
		}
		return fmt.Sprintf(`{"type": "Feature", "id": %d, "properties": {"code": "%05d", "height": 3},
			"geometry": {"type": "Point", "coordinates": [%v, %v]}}`, id, id, x, y)
	})
	fmt.Fprintf(w, `{"type": "FeatureCollection", %s "features": [%s]}`, members, features)
}

func (s *Server) wfs(w http.ResponseWriter, r *http.Request) {
	const system = "urn:ogc:def:crs:EPSG::4289"
	switch r.FormValue("REQUEST") + r.FormValue("RESULTTYPE") {
	case "GetCapabilities":
		fmt.Fprintf(w, `<WFS_Capabilities version="2.0.0"><FeatureTypeList><FeatureType><Name>city:trees</Name>
			<DefaultCRS>%s</DefaultCRS><WGS84BoundingBox><LowerCorner>5 52</LowerCorner><UpperCorner>7 53</UpperCorner>
			</WGS84BoundingBox></FeatureType></FeatureTypeList></WFS_Capabilities>`, system)
	case "DescribeFeatureType":
		fmt.Fprintln(w, `<schema><element name="trees" type="city:treesType"/><complexType name="treesType">
			<complexContent><extension><sequence><element name="at" type="gml:PointPropertyType"/>
			<element name="code" type="string"/><element name="height" type="double"/></sequence></extension>
			</complexContent></complexType></schema>`)
	case "GetFeaturehits":
		fmt.Fprintf(w, `<FeatureCollection numberMatched="%d" numberReturned="0"/>`, len(s.IDs))
	default:
		ids, _ := s.window(r.FormValue("STARTINDEX"), r.FormValue("COUNT"))
		members := join(ids, "\n", func(id int) string {
			x, y := s.place(id)
			return fmt.Sprintf(`<wfs:member><city:trees gml:id="trees.%d"><city:at><gml:Point srsName=%q>
				<gml:pos>%v %v</gml:pos></gml:Point></city:at><city:code>%05[1]d</city:code>
				<city:height>3</city:height></city:trees></wfs:member>`, id, system, y, x)
		})
		fmt.Fprintf(w, `<wfs:FeatureCollection numberMatched="unknown">%s</wfs:FeatureCollection>`, members)
	}
}
