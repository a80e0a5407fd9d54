package derive_test

import (
	"fmt"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/gz"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// The archive holds a remote of 102 versions, with packed metadata and a tracker in pieces. It is never written again.
func TestALongHistoryOpensWholeSendsLittleAndIsPurged(t *testing.T) {
	testenv.Slow(t)
	r := catalogtest.RemoteAt(t, testenv.Unpack(t, "../../../testdata/tracker-2.tar.gz")+"/remote")
	c := r.NewClone()
	for _, n := range []int{0, 50, 101} {
		number, want := fmt.Sprintf("1.%d.0", n), fmt.Sprintf("id,lon,lat\n%d,5.1,52.1\n", n)
		testenv.Equal(t, number, []string{c.Contents(number)["parks.csv"], c.Pulled(r.Address, number)["parks.csv"]},
			[]string{want, want})
	}
	c.Mend()

	before, sent := r.Tree(), 0
	c.Put("parks.csv", []byte("id,lon,lat\n102,5.1,52.1\n"))
	after := r.Tree()
	for key, file := range after {
		if before[key] != file {
			sent += len(file)
		}
	}
	if sent > 320_000 {
		t.Errorf("a small publish sent %d bytes", sent)
	}
	testenv.Equal(t, "versions in the release notes", strings.Count(after["parks/CHANGELOG.md"], "\n## 1."), 20)
	testenv.Equal(t, "they link to the rest", strings.Contains(after["parks/CHANGELOG.md"], "versions/1.82.0.html"), true)

	release, err := c.Release(t.Context(), "parks", "1.7.0")
	testenv.Must(t, err)
	_, err = c.Purge(t.Context(), "parks", backend.PurgeOptions{Versions: []string{"1.7.0"}, Reason: "a mistake"})
	testenv.Must(t, err)
	for key, file := range r.Tree() {
		text, err := gz.Unpack([]byte(file), key)
		testenv.Must(t, err)
		for _, trace := range []string{release.Assets[0].SHA256, release.Assets[0].Stored.Path} {
			if strings.Contains(key+string(text), trace) {
				t.Errorf("%s still has %s", key, trace)
			}
		}
	}
	c.ExpectDrift(backend.DriftNone)
}
