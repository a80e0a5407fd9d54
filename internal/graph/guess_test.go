package graph_test

import (
	"testing"

	"portolan/internal/graph"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

// On PostgreSQL a writer first builds on what it last saw.
func TestWhatAnotherWriterChangedIsNotGuessed(t *testing.T) {
	ctx, address := t.Context(), services.NewPostgres(t)
	var graphs [2]*graph.Graph
	for i := range graphs {
		store, err := storeAt(address)
		must(t, err)
		t.Cleanup(func() { must(t, store.Close()) })
		graphs[i], err = graph.Open(ctx, store)
		must(t, err)
	}
	setStep := func(do func(*graph.Tx) error) { must(t, graphs[1].Update(ctx, do)) }
	// add adds one and the note "step" to the note "sum". It returns the sum, and how often it was built.
	add := func() (result [2]int) {
		must(t, graphs[0].Update(ctx, func(tx *graph.Tx) error {
			var sum, step int
			must(t, tx.Note(ctx, "sum", &sum))
			must(t, tx.Note(ctx, "step", &step))
			result = [2]int{sum + step + 1, result[1] + 1}
			return tx.SetNote("sum", result[0])
		}))
		return result
	}
	add()
	testenv.Equal(t, "a right guess", add(), [2]int{2, 1})
	setStep(func(tx *graph.Tx) error { return tx.SetNote("step", 10) })
	testenv.Equal(t, "after a value was added", add(), [2]int{13, 2})
	setStep(func(tx *graph.Tx) error { return tx.SetNote("step", 100) })
	testenv.Equal(t, "after it was changed", add(), [2]int{114, 2})
	setStep(func(tx *graph.Tx) error { tx.DeleteNote("step"); return nil })
	testenv.Equal(t, "after it was deleted", add(), [2]int{115, 2})
	testenv.Equal(t, "a right guess again", add(), [2]int{116, 1})
}
