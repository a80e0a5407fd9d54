package pages

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/remote/restcatalog"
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

// Address returns a location in the form that every client takes.
func Address(at string) string {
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
		p.code("sh", "portolan pull "+shellWord(Address(c.Remote))+" "+shellWord(string(c.ID)+"@"+c.Current.Number))
	}
	t := c.Current.Table
	if t == nil || t.Iceberg == nil || len(t.Columns) == 0 {
		return
	}
	if !c.Current.Incremental { // Otherwise the table's files hold removed rows too.
		c.parquetExample(p)
	}
	metadata := Address(t.Iceberg.MetadataLocation)
	selected := "*"
	if t.GeometryColumn != "" {
		selected = fmt.Sprintf("* REPLACE (ST_GeomFromWKB(%[1]s) AS %[1]s)", sqlIdentifier(t.GeometryColumn))
	}
	p.block("Query the Iceberg table with DuckDB. The setting lets it read geometry as the table's binary type:")
	p.code("sql", "SET enable_geoparquet_conversion = false;",
		fmt.Sprintf("SELECT %s\nFROM iceberg_scan(%s, snapshot_from_id = %d)\nLIMIT 10;",
			selected, sqlString(metadata), c.Current.SnapshotID))
	onWeb := strings.HasPrefix(metadata, "http")
	if strings.HasPrefix(c.Remote, "http") && c.Current.Current {
		c.attachExample(p, selected)
	}
	p.block("Read it with PyIceberg:")
	opening := fmt.Sprintf("from pyiceberg.table import StaticTable\n\ntable = StaticTable.from_metadata(%s)",
		strconv.Quote(metadata))
	if onWeb {
		opening = fmt.Sprintf(pyIcebergOnWeb, strconv.Quote(metadata))
	}
	p.code("python", opening,
		fmt.Sprintf("rows = table.scan(snapshot_id=%d).to_arrow()", c.Current.SnapshotID), "print(rows.num_rows)")
}

// pyIcebergOnWeb opens a table at a web address, for which PyIceberg has no reader of its own.
const pyIcebergOnWeb = `import fsspec, requests
from pyiceberg.io.fsspec import SCHEME_TO_FS
from pyiceberg.table import StaticTable

class Web(fsspec.AbstractFileSystem):
    def info(self, path, **_):
        reply = requests.head(path, headers={"Accept-Encoding": "identity"}, allow_redirects=True)
        reply.raise_for_status()
        return {"name": path, "type": "file", "size": int(reply.headers["Content-Length"])}

    def cat_file(self, path, start, end, **_):
        reply = requests.get(path, headers={"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"})
        reply.raise_for_status()
        return reply.content if reply.status_code == 206 else reply.content[start:end]

SCHEME_TO_FS["https"] = SCHEME_TO_FS["http"] = lambda *_: Web()
table = StaticTable.from_metadata(%s, {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"})`

func (c Collection) attachExample(p *page, selected string) {
	p.block("Or attach the whole catalog, and always read the latest version:")
	p.code("sql", "SET enable_geoparquet_conversion = false;",
		fmt.Sprintf("ATTACH IF NOT EXISTS 'portal' AS portal (TYPE iceberg, ENDPOINT %s, AUTHORIZATION_TYPE 'none');",
			sqlString(c.Remote+"/"+layout.IcebergDir)),
		fmt.Sprintf("SELECT %s\nFROM portal.%s.%s\nLIMIT 10;",
			selected, restcatalog.Namespace, sqlIdentifier(restcatalog.TableName(c.ID))))
}

func (c Collection) parquetExample(p *page) {
	var files []string
	for _, a := range c.Current.Assets {
		if a.Tabular && a.Stored.Path != "" {
			file := c.Current.Table.Iceberg.Location + "/" + cmp.Or(a.Converted, a.Stored).Path
			files = append(files, "  "+sqlString(Address(file)))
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
