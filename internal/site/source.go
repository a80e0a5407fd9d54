package site

import (
	"context"
	"fmt"
	"strings"

	"portolan/internal/site/tree"
)

// source names what a version's document or page is made from. A rollback changes the state of many
// versions and nothing else of them, so their files are edited, which takes far less than making them.
type source struct {
	all     string
	lasting string // This hash leaves out the version's state.
}

// lastingDigits is how much of the second hash the tracker keeps.
const lastingDigits = 10

// made reports whether a file is as it should be. Earlier releases noted only the first hash.
func (s source) made(t *tree.Tracker, key string) bool {
	all, _, _ := strings.Cut(t.Source(key), " ")
	return all == s.all
}

// lasts reports whether a file is as it should be, except perhaps for the version's state.
func (s source) lasts(t *tree.Tracker, key string) bool {
	return s.lasting != "" && strings.HasSuffix(t.Source(key), " "+s.lasting[:lastingDigits])
}

// put writes what render returns, unless the file is as it should be.
func (s source) put(ctx context.Context, t *tree.Tracker, key string, render func() ([]byte, error)) error {
	if s.made(t, key) {
		return nil
	}
	return t.Put(ctx, key, strings.TrimSpace(fmt.Sprintf("%s %.*s", s.all, lastingDigits, s.lasting)), false, render)
}
