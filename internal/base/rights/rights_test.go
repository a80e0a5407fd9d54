package rights

import "testing"

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, ref string
		want         bool
	}{
		{"*", "main", true}, {"dev", "dev", true}, {"dev", "dev2", false}, {"dev", "Dev", false}, {"dev", "dev/a", false},
		{"etl/*", "etl/a", true}, {"etl/*", "etl/a/b", true}, {"etl/*", "etl", false}, {"etl/*", "x/etl/a", false},
		{"*-wip", "a-wip", true}, {"*-wip", "a-wip2", false}, {"a*b*c", "abc", true}, {"a*b*c", "acb", false},
		{"ma*ain", "main", false}, {"a.b", "axb", false},
	} {
		if got := (Caller{Refs: []string{c.pattern}}).MayChange(c.ref); got != c.want {
			t.Errorf("%s matches %s: got %t", c.pattern, c.ref, got)
		}
	}
}
