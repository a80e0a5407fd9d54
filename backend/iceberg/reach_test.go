package iceberg_test

import (
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestCleanUpReachesNoVersion(t *testing.T) {
	for kind, newSettings := range catalogKinds {
		t.Run(kind, func(t *testing.T) {
			s := newSettings(t)
			c := catalogtest.New(t, s)
			c.Put("a.parquet", catalogtest.Parquet(t, 2))
			c.Put("notes.txt", []byte("one"))
			c.Put("notes.txt", []byte("two"))
			_, err := c.CollectGarbage(t.Context(), backend.CollectOptions{})
			testenv.Must(t, err)
			c.CleanUp("parks")
			c.ExpectSound("parks")
			testenv.Equal(t, "old notes", c.Contents("1.1.0")["notes.txt"], "one")
		})
	}
}

func TestCatalogThatFixesLocationsGetsTablesThatAreFencedFromTheStart(t *testing.T) {
	c := catalogtest.OpenWith(t, backend.Options{
		Dir: t.TempDir(), Settings: catalogtest.Settings{"iceberg.uri": startREST(t, fixesLocations)},
		Warn: func(message string) { testenv.Equal(t, "warned", strings.Contains(message, "location"), false) },
	})
	c.Put("notes.txt", []byte("one"))
	c.Put("notes.txt", []byte("two"))
	c.CleanUp("parks")
	c.ExpectSound("parks")
	testenv.Equal(t, "old notes", c.Contents("1.0.0")["notes.txt"], "one")
}

func TestCatalogThatChoosesLocationsStillTakesVersions(t *testing.T) {
	var warnings strings.Builder
	c := catalogtest.OpenWith(t, backend.Options{
		Dir: t.TempDir(), Settings: catalogtest.Settings{"iceberg.uri": startREST(t, choosesLocations)},
		Warn: func(message string) { warnings.WriteString(message) },
	})
	c.Put("notes.txt", []byte("one"))
	c.Put("notes.txt", []byte("two"))
	c.RollBackTo("1.0.0")
	testenv.Equal(t, "notes", c.Contents("")["notes.txt"], "one")
	testenv.Equal(t, "warned", strings.Contains(warnings.String(), "does not let the location of parks change"), true)
}
