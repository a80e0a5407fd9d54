package backend

import "time"

// Fetch says where and when an asset's data was fetched. It is published with the version, so it must
// have no secret.
type Fetch struct {
	Name string    `json:"name"` // under which the data was given to the publish
	Kind string    `json:"kind"` // "file", "arcgis", "ogcapi", "wfs" or "postgis"
	Time time.Time `json:"time"`

	// These are empty for a database and for a private host.
	Address string `json:"address,omitempty"`
	Layer   string `json:"layer,omitempty"`
	Where   string `json:"where,omitempty"`
	Axes    string `json:"axes,omitempty"`

	Partial  bool   `json:"partial,omitempty"`  // Address lacks parameters that may be secret
	Filtered bool   `json:"filtered,omitempty"` // it had a filter, even if Where does not tell which
	ID       string `json:"id"`                 // the same for every fetch of the same features
	Revision string `json:"revision,omitempty"` // what the source said of its state, such as an ETag
}

// IsZero reports whether the data was not fetched.
func (f Fetch) IsZero() bool { return f == Fetch{} }
