package upgrade_test

import (
	"os"
	"testing"

	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestOneChangeMovesOverEveryTableOfAnEarlierRelease(t *testing.T) {
	for _, archive := range []string{"format-1", "format-2"} {
		dir := testenv.Unpack(t, "../../../testdata/"+archive+".tar.gz")
		s := catalogtest.Settings{"remote": dir + "/remote"}
		first := catalogtest.Open(t, dir+"/catalog", s)
		_, err := first.Publish(t.Context(), "unrelated", catalogtest.File(t, "notes.txt", []byte("new")))
		testenv.Must(t, err)
		testenv.Must(t, first.Close())

		c := catalogtest.Open(t, dir+"/catalog", s)
		c.CleanUp("parks")
		c.ExpectSound("parks")

		clone := catalogtest.New(t, nil)
		_, err = clone.Clone(t.Context(), dir+"/remote")
		testenv.Must(t, err)
		clone.CleanUp("parks")
		clone.ExpectSound("parks")
	}
}
