package intake_test

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestBadFilesLeaveTheCatalogAsItWas(t *testing.T) {
	c := catalogtest.New(t, nil)
	c.Put("a.parquet", catalogtest.Parquet(t, 10))
	before, good := testenv.Tree(t, c.Dir), catalogtest.Parquet(t, 5000)
	zeroed := slices.Clone(good)
	clear(zeroed[len(good)/2:][:200])
	badGeometry, err := fixture.Table{Rows: 9, Geometry: func(row int) []byte { return fixture.Point(1, 2)[:21-row/8] }}.Bytes()
	testenv.Must(t, err)
	for text, content := range map[string][]byte{
		"the file is empty":     nil,
		"is truncated":          good[:len(good)-100],
		"is not a Parquet file": []byte("id,name\n1,a\n"),
		"is damaged":            zeroed,
		`"geometry", row 9`:     badGeometry,
	} {
		opts := catalogtest.File(t, "a.parquet", content)
		maps.Copy(opts.Assets, catalogtest.File(t, "good.parquet", good).Assets)
		_, err := c.Publish(t.Context(), "parks", opts)
		testenv.Fails(t, err, backend.ErrInvalid, text)
		testenv.Fails(t, err, backend.ErrInvalid, opts.Assets["a.parquet"])
		testenv.Equal(t, "files after: "+text, testenv.Tree(t, c.Dir), before)
	}
}

func TestSourceThatChangesOrIsInterruptedLeavesNothing(t *testing.T) {
	for _, interrupt := range []bool{false, true} {
		dir, opts := t.TempDir(), catalogtest.File(t, "scan.tif", bytes.Repeat([]byte("x"), 1<<20))
		ctx, cancel := context.WithCancel(t.Context())
		b := catalogtest.OpenWith(t, backend.Options{Dir: dir, Progress: func(backend.Progress) {
			if interrupt {
				cancel()
			} else {
				testenv.Must(t, os.Truncate(opts.Assets["scan.tif"], 1<<19))
			}
		}})
		_, err := b.Publish(ctx, "scans", opts)
		if interrupt {
			testenv.Fails(t, err, context.Canceled, "")
		} else {
			testenv.Fails(t, err, backend.ErrConflict, "changed while it was being read")
		}
		cancel()
		testenv.Equal(t, "files", len(testenv.Tree(t, dir)), 0)
	}
}

func TestALostStoredFileIsStoredAgain(t *testing.T) {
	c, data := catalogtest.New(t, nil), catalogtest.Parquet(t, 3)
	testenv.Must(t, os.Remove(filepath.Join(c.TableDir(), c.Put("a.parquet", data).Assets[0].Stored.Path)))
	testenv.Equal(t, "contents", c.Contents(c.Put("a.parquet", data).Number)["a.parquet"], string(data))
}

func TestDamageIsMendedByForceAndNotRolledBackTo(t *testing.T) {
	c, opts := catalogtest.New(t, nil), catalogtest.File(t, "a.txt", []byte("good"))
	stored := c.Put("a.txt", []byte("good")).Assets[0].Stored.Path
	testenv.WriteTree(t, c.TableDir(), map[string]string{stored: "evil"})
	opts.Force = true
	_, err := c.Publish(t.Context(), "parks", opts)
	testenv.Must(t, err)
	testenv.Equal(t, "contents", c.Contents("1.1.0")["a.txt"], "good")
	testenv.Must(t, os.Remove(filepath.Join(c.TableDir(), stored)))
	_, err = c.Rollback(t.Context(), "parks", "1.0.0", backend.RollbackOptions{})
	testenv.Fails(t, err, backend.ErrDamaged, stored)
}
