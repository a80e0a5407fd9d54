// Package testenv keeps tests away from the machine's own settings, and has their common helpers.
// Nearly every test links it, so it imports only the standard library.
package testenv

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// Isolate gives the process dummy credentials, and turns off every look-up of real
// ones. Call it from TestMain.
func Isolate() {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"PORTOLAN_", "PYICEBERG_", "AWS_", "AZURE_", "GOOGLE_"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	const closedPort = "http://127.0.0.1:1"
	endpoint := func(variable string) string { return cmp.Or(os.Getenv(variable), closedPort) }
	const azureAccount = "DefaultEndpointsProtocol=http;AccountName=test;AccountKey=dGVzdC1zZWNyZXQ=;"
	for name, value := range map[string]string{
		"HOME":                            filepath.Join(os.TempDir(), "no-such-home"),
		"AWS_EC2_METADATA_DISABLED":       "true",
		"AWS_REGION":                      "us-east-1",
		"AWS_ACCESS_KEY_ID":               "test-key",
		"AWS_SECRET_ACCESS_KEY":           "test-secret",
		"AWS_ENDPOINT_URL":                endpoint("TEST_S3_ENDPOINT"),
		"STORAGE_EMULATOR_HOST":           strings.TrimPrefix(endpoint("TEST_GCS_ENDPOINT"), "http://"),
		"AZURE_STORAGE_CONNECTION_STRING": azureAccount + "BlobEndpoint=" + endpoint("TEST_AZURE_ENDPOINT") + "/test",
	} {
		_ = os.Setenv(name, value)
	}
}

// Must stops the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Tree returns the content of every file below a folder, by its path from there.
func Tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, path))
			files[path] = string(data)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		Must(t, err)
	}
	return files
}

// WriteTree is the reverse of Tree.
func WriteTree(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for path, content := range files {
		Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		Must(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o666))
	}
}

// Equal fails the test unless two values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.1000s, want %.1000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Fails fails the test unless an error is of a family and has some text.
func Fails(t testing.TB, err, family error, text string) {
	t.Helper()
	if !errors.Is(err, family) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want a %q that says %q", err, family, text)
	}
}

// Unpack returns a new folder with the files of a .tar.gz.
func Unpack(t testing.TB, archive string) string {
	f, err := os.Open(archive)
	Must(t, err)
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	Must(t, err)
	dir := t.TempDir()
	for r := tar.NewReader(unzipped); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		Must(t, err)
		data, err := io.ReadAll(r)
		Must(t, err)
		if header.Typeflag == tar.TypeReg {
			WriteTree(t, dir, map[string]string{header.Name: string(data)})
		}
	}
}

// Slow skips a test under -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes too long for -short")
	}
}
