package pages

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"portolan/internal/base/location"
)

// filesInExample is the most files that an example names.
const filesInExample = 20

func sqlString(text string) string     { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
func sqlIdentifier(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

var plainWord = regexp.MustCompile(`^[\w@./:-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// address returns a location in the form that every client takes.
func address(at string) string {
	path, local := location.Path(at)
	if local {
		return path
	}
	return at
}

func (c Collection) examples(p *page) {
	if c.Remote != "" {
		if c.Current.Incremental {
			p.block("Download it, checked by SHA-256. A later pull downloads only the rows that changed:")
		} else {
			p.block("Download the files as they were published, checked by SHA-256:")
		}
		pinned := string(c.ID) + "@" + c.Current.Number
		p.code("sh", fmt.Sprintf("portolan pull %s %s", shellWord(address(c.Remote)), shellWord(pinned)))
	}
	t := c.Current.Table
	if t == nil || t.Iceberg == nil || len(t.Columns) == 0 {
		return
	}
	if !c.Current.Incremental { // the table's files then hold removed rows too
		c.parquetExample(p)
	}
	metadata := address(t.Iceberg.MetadataLocation)
	selected := "*"
	if t.GeometryColumn != "" {
		selected = fmt.Sprintf("* REPLACE (ST_GeomFromWKB(%[1]s) AS %[1]s)", sqlIdentifier(t.GeometryColumn))
	}
	p.block("Query the Iceberg table with DuckDB. The setting lets it read geometry as the table's binary type:")
	p.code("sql", "SET enable_geoparquet_conversion = false;",
		fmt.Sprintf("SELECT %s\nFROM iceberg_scan(%s, snapshot_from_id = %d)\nLIMIT 10;",
			selected, sqlString(metadata), c.Current.SnapshotID))
	if strings.HasPrefix(metadata, "http") {
		// PyIceberg reads no web addresses.
		return
	}
	p.block("Read it with PyIceberg:")
	p.code("python", "from pyiceberg.table import StaticTable", "",
		fmt.Sprintf("table = StaticTable.from_metadata(%s)", strconv.Quote(metadata)),
		fmt.Sprintf("rows = table.scan(snapshot_id=%d).to_arrow()", c.Current.SnapshotID), "print(rows.num_rows)")
}

func (c Collection) parquetExample(p *page) {
	var files []string
	for _, a := range c.Current.Assets {
		if a.Tabular && a.Stored.Path != "" {
			file := c.Current.Table.Iceberg.Location + "/" + cmp.Or(a.Converted, a.Stored).Path
			files = append(files, "  "+sqlString(address(file)))
		}
	}
	switch {
	case len(files) == 0:
		return
	case len(files) > filesInExample:
		p.block("Query one of the %d Parquet files with DuckDB:", len(files))
		files = files[:1]
	default:
		p.block("Query the Parquet files with DuckDB:")
	}
	p.code("sql", "SELECT * FROM read_parquet([", strings.Join(files, ",\n"), "], union_by_name = true)", "LIMIT 10;")
}
