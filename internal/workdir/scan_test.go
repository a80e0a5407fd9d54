package workdir_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/testenv"
	"portolan/internal/workdir"
)

// newCatalog writes files, and then links, in a new catalog's folder.
func newCatalog(t *testing.T, files, links map[string]string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	testenv.WriteTree(t, root, files)
	for link, target := range links {
		testenv.Must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	return root
}

// choose returns the names that the folder p gives, and what was said of the rest.
func choose(t *testing.T, root string) (names []string, notes string) {
	t.Helper()
	chooser := workdir.Chooser{Root: root, Warn: func(note string) { notes += note + "\n" }}
	files, err := chooser.Files(filepath.Join(root, "p"))
	testenv.Must(t, err)
	return slices.Sorted(maps.Keys(files)), notes
}

func TestPrivateFilesGoOnlyWhenNamed(t *testing.T) {
	const hooks = "hooks:\n  pre-publish:\n    - cd p && python3 'row counts.py' a.csv\n  post-publish: sh p/notify\n"
	private := map[string]string{
		"server.crt":   "-----BEGIN EC PRIVATE KEY-----\n",
		"proj-1a.json": `{"type":"service_account","private_key":"x"}`,
		"adc.json":     "{\n  \"refresh_token\": \"x\"\n}",
		"aws":          "[default]\naws_secret_access_key = x\n",
		"vars.txt":     "export GITHUB_TOKEN=x\n",
		"wide.txt":     "\xff\xfeA\x00P\x00I\x00_\x00K\x00E\x00Y\x00=\x00x\x00",
		"db.yaml":      "db:\n  password: x\n",
		"map.qgs":      "<datasource>dbname='gis' user='me' password='x'</datasource>",
		"dsn.txt":      "postgresql://me:x@localhost/gis\n",
		"azure.txt":    "AccountName=a;AccountKey=x",
		"pg.txt":       "localhost:5432:gis:me:x\n",
		"logins":       "machine localhost login me password x\n",
		"writers":      "write 0123456789abcdef0123 name=etl\n",
		"user.csv":     "Access key ID,Secret access key\na,b\n",
		"run":          "#!/bin/sh\n",
	}
	const byName = "prod.env PROD.ENV prod.env.local env env.production id_rsa tls.key a.pem a.p12 credentials " +
		"credentials.json client_secret_1.json service-account.json token.txt api_key pgpass.conf _netrc " +
		"pg_service.conf qgis-auth.db gis.sde me_accessKeys.csv secrets.yaml sub/a.env upload.sh upload.BAT notify"
	for name := range strings.FieldsSeq(byName) {
		private[name] = "x"
	}
	private["row counts.py"] = "x"
	for name, content := range private {
		files := map[string]string{".portolan/config.yaml": hooks, "p/a.csv": "x", "p/" + name: content}
		root := newCatalog(t, files, nil)
		names, notes := choose(t, root)
		testenv.Equal(t, "beside "+name, names, []string{"a.csv"})
		if !strings.Contains(notes, name) {
			t.Errorf("%s is not in the notes %q", name, notes)
		}
		named, err := workdir.Chooser{Root: root}.Assets([]string{filepath.Join(root, "p", name)})
		testenv.Must(t, err)
		testenv.Equal(t, "assets when "+name+" is named", len(named), 1)
	}
}

func TestDataIsNotMistakenForSomethingPrivate(t *testing.T) {
	files := map[string]string{
		"p/env.csv": "x", "p/env.shp": "x", "p/env.dbf": "x", "p/secrets.geojson": "x", "p/tokens.parquet": "x",
		"p/environment.json": "{}", "p/key.txt": "key: value\n", "p/env/a.csv": "x", "p/method.py": "print(1)\n",
		"p/wifi.csv":    "name,password\ncafe,password=guest\n",
		"p/wifi.json":   `{"type":"Feature","geometry":null,"properties":{"password":"guest"}}`,
		"p/schema.json": `{"password": {"type": "string"}, "api_key": ""}`,
		"p/map.qgs":     "<datasource>user='me' password=''</datasource>",
		"p/notes.txt":   "Write to gis@example.org, or see https://example.org:8080/@gis.\n00:11:22:33:44:55\n",
	}
	root := newCatalog(t, files, nil)
	// On a memory stick or a network share, every file is executable.
	testenv.Must(t, os.Chmod(filepath.Join(root, "p/env.csv"), 0o777))
	names, notes := choose(t, root)
	testenv.Equal(t, "notes", notes, "")
	testenv.Equal(t, "files", len(names), len(files))

	testenv.Must(t, os.Chmod(filepath.Join(root, "p/method.py"), 0o777))
	names, _ = choose(t, root)
	testenv.Equal(t, "an executable script is taken", slices.Contains(names, "method.py"), false)
}

func TestLinksGoOnlyToWhatIsTaken(t *testing.T) {
	root := newCatalog(t, map[string]string{
		".env": "x", "top.csv": "x", "p/.portolanignore": "/draft.csv\n/sub/draft.csv\n", "p/a.csv": "x", "p/.hidden": "x",
		"p/draft.csv": "x", "p/prod.env": "x", "p/sub/b.csv": "x", "p/sub/draft.csv": "x", "p/secrets/db": "x",
	}, map[string]string{
		"p/latest.csv": "a.csv", "p/again": "sub", "p/1.csv": "../.env", "p/2.csv": ".hidden", "p/3.csv": "draft.csv",
		"p/4.csv": "prod.env", "p/5.csv": "1.csv", "p/6.csv": "../top.csv", "p/7.csv": "secrets/db", "p/up": "..",
	})
	want := []string{"a.csv", "again/b.csv", "latest.csv", "sub/b.csv"}
	names, notes := choose(t, root)
	testenv.Equal(t, "files", names, want)
	testenv.Equal(t, "the links are reported", strings.Contains(notes, "1.csv"), true)

	testenv.Must(t, os.Remove(filepath.Join(root, "p/up")))
	groups, err := workdir.Chooser{Root: root}.Group([]string{root}, nil)
	testenv.Must(t, err)
	testenv.Equal(t, "files of the whole catalog", slices.Sorted(maps.Keys(groups["p"])), want)

	for name, want := range map[string]workdir.Reason{
		"a.csv": "", "latest.csv": "", "absent": "", "1.csv": workdir.Link, "again/draft.csv": workdir.Link,
		"prod.env": workdir.Credentials,
	} {
		reason, err := workdir.Withheld(root, filepath.Join(root, "p"), name)
		testenv.Must(t, err)
		testenv.Equal(t, name, reason, want)
	}
}

func TestALoopOfLinksIsRefused(t *testing.T) {
	root := newCatalog(t, map[string]string{"p/sub/a.csv": "x"}, map[string]string{"p/sub/loop": ".."})
	_, err := workdir.Chooser{Root: root}.Files(filepath.Join(root, "p"))
	if err == nil || !strings.Contains(err.Error(), "a folder that contains it") {
		t.Errorf("got %v", err)
	}
}

func TestClutterAndIgnoredFilesAreLeftOutSilently(t *testing.T) {
	root := newCatalog(t, map[string]string{
		".portolanignore": "*.log\n!keep.log\np\\raw/\nprod.env\n", "p/a.log": "", "p/keep.log": "", "p/raw/a.csv": "",
		"p/README.md": "", "p/sub/README.md": "", "p/~$a.xlsx": "", "p/a.gpkg-wal": "", "p/prod.env": "",
		"p/other/.portolan/config.yaml": "", "p/other/a.csv": "",
	}, nil)
	names, notes := choose(t, root)
	testenv.Equal(t, "files", names, []string{"keep.log", "sub/README.md"})
	testenv.Equal(t, "notes", notes, "")
}

func TestTwoFilesCannotShareAName(t *testing.T) {
	root := newCatalog(t, map[string]string{"p/a.csv": "", "q/a.csv": ""}, nil)
	_, err := workdir.Chooser{Root: root}.Assets([]string{root + "/p", root + "/q"})
	testenv.Fails(t, err, backend.ErrInvalid, "NAME=FILE")
	assets, err := workdir.Chooser{Root: root}.Assets([]string{root + "/p", "old=" + root + "/q"})
	testenv.Must(t, err)
	testenv.Equal(t, "names", slices.Sorted(maps.Keys(assets)), []string{"a.csv", "old/a.csv"})
}

func TestAFolderIsNoDatabasesLog(t *testing.T) {
	root := newCatalog(t, map[string]string{"p/field-journal/a.csv": "", "p/oude-wal/b.csv": "", "p/c.gpkg-journal": ""}, nil)
	names, _ := choose(t, root)
	testenv.Equal(t, "files", names, []string{"field-journal/a.csv", "oude-wal/b.csv"})
}
