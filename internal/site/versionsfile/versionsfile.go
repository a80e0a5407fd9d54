// Package versionsfile is the format of versions.json, the one document that a
// consumer needs in order to fetch and check any version of a collection.
package versionsfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/textfile"
	"portolan/internal/catalog/ledger"
	"portolan/internal/review/rowset"
	"portolan/internal/site/stacdoc"
)

// These are the format's versions. Fields are added without changing them. Only a document that lists
// an incremental asset has the second, so that no earlier reader takes a part of one for the whole.
const (
	SpecVersion            = "1.0.0"
	IncrementalSpecVersion = "2.0.0"
)

// InlineAssets is the most assets that an entry other than the current one lists
// itself. Past it the document would grow as versions times assets.
const InlineAssets = 100

// InlineTotal is the most assets that those entries list together. The newest come first.
const InlineTotal = 2_000

// Document is versions.json.
type Document struct {
	SpecVersion    string  `json:"spec_version"`
	CurrentVersion string  `json:"current_version"`
	Versions       []Entry `json:"versions"` // The oldest comes first.

	// The Python tool writes none of these.
	Removed      []Removed         `json:"removed,omitempty"`
	Rollbacks    []ledger.Rollback `json:"rollbacks,omitempty"`
	MetadataHref string            `json:"metadata_href,omitempty"` // This is the Iceberg table's metadata file.

	Retired *backend.Retirement `json:"retired,omitempty"`
	Marks   ledger.Marks        `json:"marks,omitempty"`
}

// Entry is a kept version.
type Entry struct {
	Version    string   `json:"version"`
	Created    Time     `json:"created"`
	Breaking   bool     `json:"breaking"`
	Message    *string  `json:"message"`
	Assets     Assets   `json:"assets,omitzero"`
	AssetsHref string   `json:"assets_href,omitempty"` // AssetsHref names a file that holds Assets.
	Changes    []string `json:"changes"`

	SkippedGates bool     `json:"gates_skipped,omitempty"`
	Reasons      []string `json:"reasons,omitempty"` // Reasons are the breaks that were detected.

	Terms *stacdoc.Terms `json:"terms,omitempty"` // Earlier releases wrote none.

	Rows            int64  `json:"rows"`
	SnapshotID      int64  `json:"snapshot_id,string"`
	Withdrawn       bool   `json:"withdrawn"`
	WithdrawnReason string `json:"withdrawn_reason,omitempty"`

	Incremental bool   `json:"incremental,omitempty"` // Some of its assets have a Set.
	Redacted    string `json:"redacted,omitempty"`    // Redacted says why features were purged from it.
}

// Removed is a number whose version is no longer kept.
type Removed struct {
	Version    string       `json:"version"`
	SnapshotID int64        `json:"snapshot_id,string"`
	State      ledger.State `json:"state"`
	Reason     string       `json:"reason,omitempty"` // Reason says why it was purged.
	Created    Time         `json:"created,omitzero"` // Earlier releases wrote none.
}

// Assets are a version's files, by name.
type Assets map[string]Asset

// Asset is one file. Its hrefs are paths from the catalog's root, not percent-encoded.
type Asset struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size_bytes"`
	Href   string `json:"href"`
	// StoredHref names an immutable file that starts with the asset's bytes.
	StoredHref string `json:"stored_href,omitempty"`

	// Table is nil if the asset has no rows in the table, or an older release listed it.
	Table *Table `json:"table,omitempty"`

	// Set is nil unless the asset is incremental. SHA256 is then the digest of its rows, and its files
	// are in the folder of the table that MetadataHref names.
	Set *rowset.Described `json:"set,omitempty"`
}

// Table is the immutable Parquet file that has an asset's rows.
type Table struct {
	Href   string `json:"href"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size_bytes"`

	// The file's last TailSize bytes are the block sums of all the others, and then the footer.
	// A file without them can be checked only as a whole.
	TailSize   int64  `json:"tail_bytes,omitempty"`
	TailSHA256 string `json:"tail_sha256,omitempty"`
}

// Time is written as RFC 3339. The Python tool may leave out the zone, meaning UTC.
type Time struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) (err error) {
	if t.Time.UnmarshalJSON(data) == nil {
		return nil
	}
	t.Time, err = time.Parse(`"2006-01-02T15:04:05"`, string(data))
	return err
}

// Parse reads the document found at a location.
func Parse(data []byte, location string) (*Document, error) {
	damaged := func(cause error) error {
		return fault.Errorf(backend.ErrDamaged,
			"%s is not a list of versions (%w); check the address, or ask its publisher to run 'portolan sync'",
			location, cause)
	}
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, damaged(err)
	}
	// A newer format need not fit Document, so its number is read by itself first.
	var probe struct {
		SpecVersion string `json:"spec_version"`
	}
	if err := json.Unmarshal(data, &probe); err != nil {
		return nil, damaged(err)
	}
	if probe.SpecVersion != "" && !strings.HasPrefix(probe.SpecVersion, "1.") &&
		!strings.HasPrefix(probe.SpecVersion, "2.") {
		return nil, fault.Errorf(backend.ErrNewerFormat,
			"%s has spec_version %q, and this release reads 1.x and 2.x; upgrade portolan", location, probe.SpecVersion)
	}
	doc := new(Document)
	if err := json.Unmarshal(data, doc); err != nil {
		return nil, damaged(err)
	}
	if doc.Versions == nil {
		return nil, fault.Errorf(backend.ErrDamaged, "%s has no \"versions\"; check the address", location)
	}
	return doc, nil
}

// Issued returns the number and the snapshot of every version in a document, without
// the cost of reading their assets. A document that cannot be read has none.
func Issued(data []byte) []Removed {
	var doc struct{ Versions, Removed []Removed }
	_ = json.Unmarshal(data, &doc)
	return append(doc.Versions, doc.Removed...)
}

// Licensed is what an entry says of its terms.
type Licensed struct {
	Version    string         `json:"version"`
	SnapshotID int64          `json:"snapshot_id,string"`
	Terms      *stacdoc.Terms `json:"terms"`
}

// Licensing is like Issued, for the terms of the kept versions.
func Licensing(data []byte) []Licensed {
	var doc struct{ Versions []Licensed }
	_ = json.Unmarshal(data, &doc)
	return doc.Versions
}

// Encode returns a Document or Assets as the text of a file.
func Encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}
