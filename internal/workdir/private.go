package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/config"
)

// Reason names a kind of file that is published only when it is named by itself.
type Reason string

// Each reason is worded to follow "left out".
const (
	Credentials Reason = "what may hold credentials"
	Script      Reason = "scripts"
	Link        Reason = "links that lead out of the folder, or to a file that is left out"
)

var reasons = []Reason{Credentials, Script, Link}

// searchedBytes is the size of the largest file whose content is searched.
const searchedBytes = 1 << 20

// whyPrivate returns "" for a file or a folder that may be published without being named.
func whyPrivate(path string, info fs.FileInfo, hooks func() (string, error)) (Reason, error) {
	name := strings.ToLower(filepath.Base(path))
	extension := filepath.Ext(name)
	switch {
	case info.IsDir() && credentialFolders[name]:
		return Credentials, nil
	case !info.Mode().IsRegular() || dataExtensions[extension]:
		return "", nil
	case hasCredentialName(name):
		return Credentials, nil
	case shellExtensions[extension]:
		return Script, nil
	case programExtensions[extension] && info.Mode()&0o111 != 0:
		return Script, nil
	}
	if programExtensions[extension] || extension == "" {
		lines, err := hooks()
		if err != nil {
			return "", err
		}
		if mentions(lines, name) {
			return Script, nil
		}
	}
	if info.Size() > searchedBytes {
		return "", nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return whyPrivateContent(content, extension), nil
}

func set(members string) map[string]bool {
	all := map[string]bool{}
	for member := range strings.FieldsSeq(members) {
		all[member] = true
	}
	return all
}

var (
	// A file in one of these formats is data whatever its name, and is not searched.
	dataExtensions = set(`.parquet .geoparquet .gpkg .fgb .geojson .geojsonl .geojsons .topojson .gml .kmz .gpx
		.shp .shx .dbf .prj .cpg .tif .tiff .jp2 .png .jpg .jpeg .webp .gif .pbf .mvt .pmtiles .mbtiles .terrain
		.las .laz .nc .h5 .zip .gz .pdf .xlsx .gdbtable .gdbtablx .gdbindexes .atx .spx`)
	// In a table or in prose, a word such as "password" is no sign of a credential.
	tableAndProseExtensions = set(".csv .tsv .jsonl .ndjson .md .html .htm .rst .kml")

	shellExtensions   = set(".sh .bash .zsh .ksh .fish .ps1 .psm1 .bat .cmd .vbs .command")
	programExtensions = set(".py .pyw .r .pl .rb .js .mjs .cjs .ts .php .lua .jl .go .sql .awk .jq .sed .jar .exe .hook")

	credentialFolders    = set("secrets credentials")
	credentialExtensions = set(`.env .envrc .key .pem .p8 .p12 .pfx .pkcs12 .ppk .jks .keystore .keytab .kdbx .ovpn
		.token .secret .secrets .credentials .pgpass .netrc .htpasswd .s3cfg .tfvars .tfstate .publishsettings
		.sde .ags .odc .udl .dsn`)
	settingsExtensions = set(".txt .json .yaml .yml .toml .ini .cfg .conf .config .properties .xml")
)

// hookLines returns the command lines of a catalog's hooks, in lower case.
func hookLines(root string) (string, error) {
	settings, err := config.Load(root, nil)
	if err != nil {
		return "", err
	}
	var all []string
	for _, hook := range []string{config.PrePublish, config.PostPublish} {
		lines, err := settings.Commands(hook)
		if err != nil {
			return "", err
		}
		all = append(all, lines...)
	}
	return strings.ToLower(strings.Join(all, "\n")), nil
}

// mentions reports whether command lines have a file's name as a word, or at the end of
// a path. The folder is not compared, because a line may change to another first.
func mentions(lines, name string) bool {
	if !strings.Contains(lines, name) {
		return false
	}
	const separators = `\s'"=<>;&|()`
	pattern := `(^|[/\\` + separators + `])` + regexp.QuoteMeta(name) + `($|[` + separators + `])`
	found, err := regexp.MatchString(pattern, lines)
	return found || err != nil
}

// Withheld says why a file that nobody has named must not be sent out with the folder
// dir, or returns "" if it may be. It is for the files that travel with a collection,
// such as its README.md or a Shapefile's side files. name has forward slashes.
func Withheld(root, dir, name string) (Reason, error) {
	if hasCredentialName(filepath.Base(name)) {
		return Credentials, nil
	}
	if !passesLink(dir, name) {
		return "", nil
	}
	target, err := filepath.EvalSymlinks(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return Link, nil
	}
	if err != nil {
		return "", err
	}
	s, err := scan(root, dir, func(string) bool { return true })
	if err != nil {
		return "", err
	}
	isPage := filepath.Dir(target) == s.top && layout.Generated(filepath.Base(target))
	if isPage || s.taken[target] {
		return "", nil
	}
	return Link, nil
}

// passesLink reports whether there is a link on the way from dir to a name below it.
func passesLink(dir, name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		dir = filepath.Join(dir, part)
		info, err := os.Lstat(dir)
		if err == nil && isLink(dir, info.Mode()) {
			return true
		}
	}
	return false
}
