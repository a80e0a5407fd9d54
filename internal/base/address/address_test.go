package address_test

import (
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/test/testenv"
)

func TestAnAddressIsWrittenDownWithoutItsSecrets(t *testing.T) {
	base := t.TempDir()
	for text, want := range map[string]string{
		"../site":                               filepath.Join(filepath.Dir(base), "site"),
		"s3a://bucket/prefix/":                  "s3://bucket/prefix",
		"s3://bucket/prefix?region=eu-west-1":   "s3://bucket/prefix?region=eu-west-1",
		"https://example.org/data/catalog.json": "https://example.org/data",
		"https://u:hunter2@example.org/d?sig=x": "https://example.org/d",
	} {
		parsed, err := address.Parse(text, base)
		testenv.Must(t, err)
		testenv.Equal(t, text, parsed.String(), want)
	}
}

func TestAddressesThatAreRefused(t *testing.T) {
	_, err := address.Parse("ftp://example.org/data", "")
	testenv.Fails(t, err, backend.ErrUnsupported, "ftp://")
	_, err = address.Parse("s3:///prefix", "")
	testenv.Fails(t, err, backend.ErrInvalid, "s3://bucket/prefix")
	_, err = address.Parse("s3://key:hunter2@bucket/prefix", "")
	testenv.Fails(t, err, backend.ErrInvalid, "has credentials")
	testenv.Equal(t, "the error shows the password", strings.Contains(err.Error(), "hunter2"), false)
}

// What is written down must lead to the same place when it is read back.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"../site", "file:///a%20b", "s3a://b/p%2Fq/?region=x", "https://u:p@h/d/catalog.json#top"} {
		f.Add(seed)
	}
	base := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		first, err := address.Parse(text, base)
		if err != nil {
			return
		}
		second, err := address.Parse(first.String(), base)
		testenv.Must(t, err)
		testenv.Equal(t, "address", second.String(), first.String())
		testenv.Equal(t, "it has credentials", second.URL() != nil && second.URL().User != nil, false)
	})
}
