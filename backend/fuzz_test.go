package backend_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"

	"portolan/backend"
	"portolan/internal/base/naming"
	"portolan/internal/test/testenv"
)

func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"1.2.3", "v2.0.0-rc.1", "0.0.0", "1.0.0+build", "01.2", "9007199254740990.0.0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number, err := naming.ParseNumber(text)
		if err != nil {
			testenv.Fails(t, err, backend.ErrInvalid, "is not a version number")
			return
		}
		again, err := naming.ParseNumber(number)
		testenv.Must(t, err)
		testenv.Equal(t, "the canonical spelling", again, number)
		next, err := backend.NextNumber(number, []string{number}, nil, backend.PublishOptions{})
		testenv.Must(t, err)
		testenv.Equal(t, next+" is higher", semver.MustParse(next).GreaterThan(semver.MustParse(number)), true)
	})
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"transport/roads", "docs/über.txt", "../up", "a//b", `a\b`, "/etc", "versions/1.json"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		accepted := backend.CollectionID(name).Validate() == nil || naming.CheckAsset(name) == nil
		if accepted && (!fs.ValidPath(name) || strings.Contains("/"+name, "/.") || strings.ContainsAny(name, "\\\x00")) {
			t.Errorf("%q is accepted, and is no plain path", name)
		}
	})
}
