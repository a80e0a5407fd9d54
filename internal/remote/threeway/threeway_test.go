package threeway

import (
	"testing"

	"portolan/backend"
	"portolan/internal/test/testenv"
)

func TestKeysAreJudgedOneByOne(t *testing.T) {
	was := map[string]int{"ours": 1, "theirs": 1, "both": 1, "alike": 1, "removed": 1}
	ours := map[string]int{"ours": 2, "theirs": 1, "both": 2, "alike": 2, "removed": 1, "added here": 2}
	theirs := map[string]int{"ours": 1, "theirs": 3, "both": 3, "alike": 2, "added there": 3}
	want := map[string]int{"theirs": 3, "added there": 3, "removed": 0}

	take, clashes := Changes(was, ours, theirs, backend.Normal)
	testenv.Equal(t, "normal", []any{take, clashes}, []any{want, []string{"both"}})
	take, clashes = Changes(was, ours, theirs, backend.Force)
	testenv.Equal(t, "force", []any{take, len(clashes)}, []any{want, 0})
	want["both"] = 3
	take, clashes = Changes(was, ours, theirs, backend.Drop)
	testenv.Equal(t, "drop", []any{take, len(clashes)}, []any{want, 0})
}
