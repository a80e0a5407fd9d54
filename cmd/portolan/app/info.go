package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/collection/derive"
	"portolan/internal/geo/crs"
	"portolan/internal/site/pages"
)

func infoCommand() *command {
	return &command{
		name: "info", args: "COLLECTION[@VERSION]", summary: "Show a version's columns, extent and files",
		example: "portolan info parks\nportolan info parks@1.0.0 --json\n" +
			"portolan info parks --from https://data.example.org/city",
		flags: []cli.Flag{fromFlag()},
		run:   runInfo,
	}
}

type info struct {
	collectionVersion
	Reasons          []string            `json:"reasons"`
	MetadataLocation *string             `json:"metadata_location"`
	Columns          []backend.Column    `json:"columns"`
	GeometryColumn   *string             `json:"geometry_column"`
	GeometryTypes    []string            `json:"geometry_types"`
	CRS              *string             `json:"crs"`
	BBox             *backend.BBox       `json:"bbox"`
	Files            map[string]infoFile `json:"files"`
}

type infoFile struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size_bytes"`
	Href   string `json:"href"`

	Fetched backend.Fetch `json:"fetched,omitzero"`
}

// pinnedRelease is namedVersion, but a version that is named gets Iceberg metadata of its own.
func (s *session) pinnedRelease() (backend.CollectionID, backend.Release, error) {
	id, r, err := s.namedVersion()
	if err != nil || s.workspace == nil || r.Table == nil || !strings.Contains(s.args[0], "@") {
		return id, r, err
	}
	var pinned string
	if s.remote != nil {
		pinned, err = s.remote.PinnedMetadata(s.ctx, id, r.Number)
	} else {
		pinned, err = derive.PinnedMetadata(s.ctx, s.workspace, id, r.Number)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EROFS) {
		s.printer.Warn(fmt.Sprintf("the metadata given is the whole table's, so read snapshot %d of it: %v",
			r.SnapshotID, err))
		return id, r, nil
	}
	r.Table.Iceberg.MetadataLocation = pinned
	return id, r, err
}

func runInfo(s *session) (result, error) {
	id, r, err := s.pinnedRelease()
	if err != nil {
		return result{}, err
	}
	s.warnIfRetired(id)
	t := cmp.Or(r.Table, new(backend.Table))
	data := info{
		collectionVersion: collectionVersion{id, newVersionObject(r.Version)}, Reasons: orEmpty(r.Reasons),
		Columns: orEmpty(t.Columns), GeometryColumn: orNull(t.GeometryColumn), GeometryTypes: orEmpty(t.GeometryTypes),
		CRS: orNull(cmp.Or(t.CRS, t.CRSDefinition)), BBox: t.BBox, Files: map[string]infoFile{},
	}
	if t.Iceberg != nil {
		data.MetadataLocation = &t.Iceberg.MetadataLocation
	}
	for _, a := range r.Assets {
		data.Files[a.Name] = infoFile{a.SHA256, a.Size, id.Href(a.Name), a.Fetched}
	}
	return result{data, func(p *output.Printer) {
		p.Linef("%s %s", id, r.Number)
		p.Table(factsOf(r, t))
		printContents(p, r, t)
	}}, nil
}

func factsOf(r backend.Release, t *backend.Table) *output.Table {
	facts := output.NewTable()
	add := func(name, value string) {
		if value != "" {
			facts.Add(output.Plain, "", name, value)
		}
	}
	add("released", showTime(r.Created)+" UTC")
	add("state", stateOf(r.Version))
	add("withdrawn for", r.WithdrawnReason)
	add("message", r.Message)
	for _, reason := range r.Reasons {
		add("breaking", reason)
	}
	if r.SkippedGates {
		add("gates", "skipped")
	}
	for _, a := range r.Assets {
		if !a.Fetched.IsZero() {
			from := cmp.Or(a.Fetched.Address, "a private source")
			add("fetched", fmt.Sprintf("%s at %s UTC, from %s", a.Name, showTime(a.Fetched.Time), from))
		}
	}
	add("rows", showRows(r.Version))
	if t.GeometryColumn != "" {
		types := cmp.Or(strings.Join(t.GeometryTypes, ", "), "no features")
		add("geometry", fmt.Sprintf("%s (%s)", t.GeometryColumn, types))
	}
	if t.GeometryColumn != "" || t.CRS != "" {
		add("CRS", crs.CRS{Code: t.CRS, Definition: t.CRSDefinition}.String())
	}
	if t.BBox != nil {
		add("extent", showBox(*t.BBox))
	}
	if t.Iceberg != nil {
		add("table", fmt.Sprintf("%s, snapshot %d", t.Iceberg.ID, r.SnapshotID))
		add("metadata", t.Iceberg.MetadataLocation)
	}
	return facts
}

func showBox(b backend.BBox) string {
	return fmt.Sprintf("%.5f, %.5f, %.5f, %.5f (west, south, east, north)", b[0], b[1], b[2], b[3])
}

func printContents(p *output.Printer, r backend.Release, t *backend.Table) {
	if len(t.Columns) > 0 {
		header, rows := pages.ColumnTable(t.Columns)
		columns := output.NewTable(header...)
		for _, row := range rows {
			columns.Add(output.Plain, row...)
		}
		p.Linef("")
		p.Table(columns)
	}
	files := output.NewTable("FILE", "SIZE>", "ROWS>", "SHA-256")
	for _, a := range r.Assets {
		rows := "-"
		if a.Rows > 0 || a.Incremental || (a.Tabular && a.Stored.Path != "") {
			rows = humanize.Comma(a.Rows)
		}
		files.Add(output.Plain, a.Name, humanize.Bytes(uint64(a.Size)), rows, pages.Checksum(a))
	}
	p.Linef("")
	p.Table(files)
}

// showRows gives no count for a version that has no table to count in.
func showRows(v backend.Version) string {
	if v.Rows == 0 && v.SnapshotID == 0 {
		return "-"
	}
	return humanize.Comma(v.Rows)
}
