package backend_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"

	"portolan/backend"
)

func TestNextNumber(t *testing.T) {
	type opts = backend.PublishOptions
	broken := []string{"a column was removed"}
	for _, c := range []struct {
		current, issued string
		breaks          []string
		opts            opts
		want            string
		err             error
	}{
		{want: "1.0.0"},
		{opts: opts{Bump: backend.BumpPatch}, want: "1.0.0"},
		{opts: opts{Version: "v0.1.0"}, want: "0.1.0"},
		{current: "1.2.3", want: "1.3.0"},
		{current: "1.2.3", opts: opts{Bump: backend.BumpPatch}, want: "1.2.4"},
		{current: "1.2.3", breaks: broken, opts: opts{Bump: backend.BumpPatch}, want: "2.0.0"},
		{current: "1.2.3", breaks: broken, opts: opts{Bump: backend.BumpPatch, Force: true}, want: "1.2.4"},
		{current: "1.2.3", breaks: broken, opts: opts{Force: true}, want: "2.0.0"},
		{current: "1.0.0", issued: "1.1.0 2.0.0", want: "1.2.0"},
		{current: "1.0.0", issued: "1.1.0 2.0.0", breaks: broken, want: "3.0.0"},
		{current: "1.0.0", issued: "1.10.0 1.9.0", want: "1.11.0"},
		{current: "1.0.0", issued: "1.0.1 1.1.5", opts: opts{Bump: backend.BumpPatch}, want: "1.0.2"},
		{current: "2.0.0-rc.1", breaks: broken, want: "2.0.0"},
		{current: "2.0.0-rc.1", issued: "2.0.0", want: "2.1.0"},
		{current: "1.1.0-rc.1", breaks: broken, want: "2.0.0"},
		{current: "0.1.0", breaks: broken, opts: opts{Version: "0.2.0"}, want: "0.2.0"},
		{current: "1.0.0", breaks: broken, opts: opts{Version: "1.1.0"}, err: backend.ErrInvalid},
		{current: "1.0.0", issued: "1.1.0", opts: opts{Version: "1.1.0", Force: true}, err: backend.ErrConflict},
		{current: "2.0.0", opts: opts{Version: "1.5.0", Force: true}, err: backend.ErrInvalid},
		{current: "1.0.0", opts: opts{Version: "2.0"}, err: backend.ErrInvalid},
		{current: "1.0.0", opts: opts{Version: "2.0.0+build"}, err: backend.ErrInvalid},
		{current: "1.0.0", opts: opts{Version: "18446744073709551615.0.0"}, err: backend.ErrInvalid},
	} {
		got, err := backend.NextNumber(c.current, strings.Fields(c.current+" "+c.issued), c.breaks, c.opts)
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestNumbersAreNewAndOnlyBreaksChangeTheMajor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	issued := []string{"1.0.0"}
	for range 300 {
		current := semver.MustParse(issued[random.IntN(len(issued))])
		opts := backend.PublishOptions{Breaking: random.IntN(8) == 0, Bump: []backend.Bump{"", backend.BumpPatch}[random.IntN(2)]}
		number, err := backend.NextNumber(current.String(), issued, nil, opts)
		if err != nil {
			t.Fatal(err)
		}
		if next := semver.MustParse(number); slices.Contains(issued, number) || !next.GreaterThan(current) || (next.Major() > current.Major()) != opts.Breaking {
			t.Fatalf("after %s with %+v: got %s", current, opts, number)
		}
		issued = append(issued, number)
	}
}
