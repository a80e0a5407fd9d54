package derive_test

import (
	"regexp"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/site/tree"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestAPurgeReachesARemoteThatHasLostItsTracker(t *testing.T) {
	const before, secret = "id,name,lon,lat\n1,one,5.1,52.1\n", "id,name,lon,lat\n1,a secret,5.1,52.1\n"
	for _, purge := range []backend.PurgeOptions{{Versions: []string{"1.1.0"}}, {Features: []string{"1"}}} {
		r := catalogtest.NewRemote(t)
		var traces []string
		for _, rows := range []string{before, secret, "id,name,lon,lat\n2,two,5.1,52.1\n"} {
			dir := t.TempDir()
			testenv.WriteTree(t, dir, map[string]string{"parks.csv": rows})
			opts := backend.PublishOptions{Assets: map[string]string{"parks.csv": dir + "/parks.csv"}, Key: []string{"id"}}
			opts.Input.Incremental = new(purge.Features != nil)
			old := r.Tree()
			_, err := r.Publish(t.Context(), "parks", opts)
			testenv.Must(t, err)
			for key := range r.Tree() {
				if rows == secret && old[key] == "" && strings.Contains(key, "/iceberg/data/") {
					traces = append(traces, key)
				}
			}
		}
		const strangers = "parks/iceberg/data/notes.txt"
		r.Write(strangers, "not Portolan's")
		tracker := r.Tree()["parks/"+tree.RemoteTracker]
		// The files outside the table stay tracked, as they do when a piece is lost.
		r.Write("parks/"+tree.RemoteTracker, regexp.MustCompile(`"iceberg/[^}]*},`).ReplaceAllString(tracker, ""))

		purge.Reason = "a mistake"
		_, err := r.Purge(t.Context(), "parks", purge)
		testenv.Must(t, err)
		after := r.Tree()
		testenv.Equal(t, "the version had files", len(traces) > 0, true)
		for key, file := range after {
			for _, trace := range traces {
				if key == trace || strings.Contains(file, strings.TrimPrefix(trace, "parks/iceberg/")) {
					t.Errorf("%+v: %s is, or names, a purged file", purge, key)
				}
			}
		}
		testenv.Equal(t, "a stranger's file", after[strangers], "not Portolan's")
		result, err := r.Verify(t.Context(), "parks", backend.VerifyOptions{Remote: true})
		testenv.Must(t, err)
		testenv.Equal(t, "problems", len(result.Problems), 0)
	}
}

func TestSyncReplacesMetadataThatIsDamagedButHasItsLength(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	for key, file := range r.Tree() {
		if strings.Contains(key, "/iceberg/metadata/00001-") {
			r.Write(key, "X"+file[1:])
		}
	}
	r.Mend()
	testenv.Equal(t, "a clone", r.NewClone().Contents("1.0.0"), map[string]string{"a.txt": "1"})
}
