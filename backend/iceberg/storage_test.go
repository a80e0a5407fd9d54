package iceberg_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestRacersThatAddDifferentColumnsKeepThemApart(t *testing.T) {
	c := catalogtest.New(t, nil)
	var group sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		data, err := fixture.Table{Rows: 1, Columns: []arrow.Field{fixture.Column(name, arrow.BinaryTypes.String)}}.Bytes()
		testenv.Must(t, err)
		opts := catalogtest.File(t, name+".parquet", data)
		group.Go(func() {
			if _, err := c.Publish(t.Context(), "parks", opts); err != nil {
				t.Error(err)
			}
			if _, err := c.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	rows := scan(c)
	for i := range int(rows.NumCols()) {
		var values []string
		for _, chunk := range rows.Column(i).Data().Chunks() {
			if chunk.IsValid(0) {
				values = append(values, chunk.ValueStr(0))
			}
		}
		testenv.Equal(t, "values", values, []string{rows.Column(i).Name() + " 0"})
	}
	testenv.Equal(t, "columns", rows.NumCols(), 4)
}

// Random histories, beside a model that only remembers what was published.
func TestEveryKeptVersionHoldsWhatWasPublished(t *testing.T) {
	testenv.Slow(t)
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := catalogtest.New(t, catalogtest.Settings{"remote": services.NewStore(t, "folder")})
		model, rowsOf, issued := map[string]map[string]string{"": {}}, map[string]int64{}, map[string]bool{}
		current := ""
		for step := range 25 {
			next, name := maps.Clone(model[current]), fmt.Sprintf("%c.parquet", 'a'+random.IntN(3))
			switch kept := slices.Sorted(maps.Keys(model))[1:]; {
			case step > 2 && random.IntN(5) == 0:
				current = kept[random.IntN(len(kept))]
				c.RollBackTo(current)
			case step > 2 && random.IntN(5) == 0:
				for _, v := range c.MustPrune(backend.PruneOptions{Keep: 1 + random.IntN(4)}).Pruned {
					delete(model, v.Number)
				}
			default:
				opts := backend.PublishOptions{Removed: []string{name}}
				if delete(next, name); len(next) == len(model[current]) || random.IntN(2) == 0 {
					next[name] = string(catalogtest.Parquet(t, step+1))
					opts, rowsOf[next[name]] = catalogtest.File(t, name, []byte(next[name])), int64(step+1)
				}
				opts.Force = len(opts.Removed) > 0 // what is left may be a withdrawn version's
				result, err := c.Publish(t.Context(), "parks", opts)
				testenv.Must(t, err)
				testenv.Equal(t, "number was issued before", issued[result.Number], false)
				current, model[result.Number], issued[result.Number] = result.Number, next, true
			}
			var rows int64
			for _, content := range model[current] {
				rows += rowsOf[content]
			}
			testenv.Equal(t, "rows in the table", scan(c).NumRows(), rows)
		}
		for _, number := range slices.Sorted(maps.Keys(model))[1:] {
			testenv.Equal(t, "contents of "+number, c.Contents(number), model[number])
		}
		c.ExpectDrift(backend.DriftNone)
	}
}
