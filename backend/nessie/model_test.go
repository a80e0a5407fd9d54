package nessie_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// state is a commit of the model: every asset, by "collection/name".
type state struct {
	hash      string
	assets    branchtest.Files
	ancestors map[*state]bool
}

type model struct {
	branchtest.Catalog
	random   *rand.Rand
	open     map[string]branchtest.Catalog
	heads    map[string]*state
	all      []*state
	released map[string]branchtest.Files // what each number held when it was first seen
}

var collections = []backend.CollectionID{"parks", "roads"}

// Whatever is done, each branch holds what a plain three-way merge of maps gives,
// and a version number never comes to mean other bytes.
func TestRandomReleasesMatchAModel(t *testing.T) {
	testenv.Slow(t)
	for seed := range uint64(3) {
		origin := &state{assets: branchtest.Files{}, ancestors: map[*state]bool{}}
		origin.ancestors[origin] = true
		c := branchtest.New(t, nil)
		origin.hash = c.Head()
		m := &model{c, rand.New(rand.NewPCG(seed, 2)), map[string]branchtest.Catalog{"main": c}, map[string]*state{"main": origin}, []*state{origin}, map[string]branchtest.Files{}}
		for step := 0; step < 70 && !t.Failed(); step++ {
			m.step(step)
			for branch := range m.heads {
				m.check(fmt.Sprintf("seed %d, step %d, %s", seed, step, branch), branch, step%10 == 9)
			}
		}
	}
}

func (m *model) anyBranch() string {
	return slices.Sorted(maps.Keys(m.heads))[m.random.IntN(len(m.heads))]
}

func (m *model) advance(branch string, assets branchtest.Files, merged *state) {
	s := &state{m.open[branch].Head(), assets, maps.Clone(m.heads[branch].ancestors)}
	if s.hash == m.heads[branch].hash {
		m.Expect("assets without a commit", assets, m.heads[branch].assets)
		return
	}
	if s.ancestors[s] = true; merged != nil {
		maps.Copy(s.ancestors, merged.ancestors)
	}
	m.heads[branch], m.all = s, append(m.all, s)
}

func (m *model) step(step int) {
	branch, id := m.anyBranch(), collections[m.random.IntN(2)]
	at, assets := m.open[branch], maps.Clone(m.heads[branch].assets)
	switch n := m.random.IntN(20); {
	case n < 3 && len(m.heads) < 4:
		name := fmt.Sprint("b", step)
		m.open[name], m.heads[name] = at.Branch(name), m.heads[branch]
	case n == 3 && branch != "main":
		m.Remove(backend.Branch, branch)
		delete(m.heads, branch)
		m.Collect()
	case n == 4 && at.History(id) != "":
		at.MustPrune(id)
		m.advance(branch, assets, nil)
	case n == 5:
		to := m.all[m.random.IntN(len(m.all))]
		if _, err := m.ResetReference(m.T.Context(), backend.Branch, branch, to.hash); err == nil {
			m.heads[branch] = to
		} else if !errors.Is(err, backend.ErrNotFound) && !strings.Contains(err.Error(), "merge the branch") {
			m.T.Error(err)
		}
	case n < 12:
		m.mergeInto(branch, m.anyBranch())
	default:
		name := string(rune('a'+m.random.IntN(3))) + ".parquet"
		assets[id.Href(name)] = branchtest.Rows(m.T, fixture.Table{Rows: 1 + step%3, FirstID: step})
		at.Put(id, branchtest.Files{name: assets[id.Href(name)]})
		m.advance(branch, assets, nil)
	}
}

func (m *model) mergeInto(target, source string) {
	ours, theirs := m.heads[target], m.heads[source]
	var bases []*state
	for _, s := range slices.Backward(m.all) {
		if ours.ancestors[s] && theirs.ancestors[s] && !slices.ContainsFunc(bases, func(nearer *state) bool { return nearer.ancestors[s] }) {
			bases = append(bases, s)
		}
	}
	if target == source || len(bases) > 1 { // with several, either may be chosen
		return
	}
	assets := maps.Clone(ours.assets)
	for name, content := range theirs.assets {
		if content != bases[0].assets[name] {
			assets[name] = content
		}
	}
	_, err := m.open[target].Merge(m.T.Context(), source, backend.MergeOptions{Behavior: backend.Force})
	testenv.Must(m.T, err)
	m.advance(target, assets, theirs)
}

func (m *model) check(when, branch string, everyVersion bool) {
	at, got := m.open[branch], branchtest.Files{}
	for _, id := range collections {
		versions, err := at.ListVersions(m.T.Context(), id)
		testenv.Must(m.T, err)
		for _, v := range versions {
			m.Expect(when+": a pre-release on main", branch == "main" && strings.Contains(v.Number, "-"), false)
			if !v.Current && !everyVersion {
				continue
			}
			contents := at.Contents(id, v.Number)
			if first, seen := m.released[id.Href(v.Number)]; seen && !maps.Equal(first, contents) {
				m.T.Errorf("%s: %s %s has changed", when, id, v.Number)
			}
			m.released[id.Href(v.Number)] = contents
			for name, content := range contents {
				if v.Current {
					got[id.Href(name)] = content
				}
			}
		}
	}
	if want := m.heads[branch].assets; !maps.Equal(got, want) {
		m.T.Errorf("%s: the assets %v are not the model's %v", when, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}
