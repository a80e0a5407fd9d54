package config_test

import (
	"fmt"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/test/testenv"
)

func TestARefGetsItsFirstMatchingRule(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		policy, ref string
		want        config.Keep
	}{
		{"30d, main=90d+10", "main", config.Keep{Age: 90 * day, Count: 10}},
		{"30d, main=90d+10", "main2", config.Keep{Age: 30 * day}},
		{"etl/keep=all, etl/*=3, 1w", "etl/a/b", config.Keep{Count: 3}},
		{"etl/keep=all, etl/*=3, 1w", "etl/keep", config.Keep{All: true}},
		{"v1.0=2", "v1x0", config.Keep{All: true}},
		{"", "main", config.Keep{All: true}},
	} {
		settings, err := config.Load(t.TempDir(), map[string]string{config.Retention: c.policy})
		testenv.Must(t, err)
		policy, err := settings.Policy()
		testenv.Must(t, err)
		testenv.Equal(t, c.policy+" for "+c.ref, policy.For(c.ref), c.want)
	}
}

func TestADoubtfulPolicyIsRefused(t *testing.T) {
	for _, text := range []string{"0", "-1", "6m", "7d, 10", "main=", "=3", "a b=3", "3+4", "7d,", "999999y", "all+3",
		"*=3, main=all", "etl/*=3, etl/audit=all", "e*=3, etl/*=9", "30d, *=3"} {
		testenv.Fails(t, config.Check(config.Retention, text), backend.ErrInvalid, "rule")
	}
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{".portolan/config.yaml": "retention:\n  main: 3\n"})
	settings, err := config.Load(dir, nil)
	testenv.Must(t, err)
	_, err = settings.Policy()
	testenv.Fails(t, err, backend.ErrInvalid, "must be one line")
}

func TestARuleThatMatchesNoRefIsReported(t *testing.T) {
	for text, want := range map[string]string{
		"3, elt/*=all": "did you mean etl/night?", "3, mian=1w": "did you mean main?",
		"3, audit=all, v*=9": "[audit v*]",
		"3, mian=2, tmp/*=1": "[]", "mian=3": "[]", "3, main=all, etl/*=9": "[]",
	} {
		settings, err := config.Load(t.TempDir(), map[string]string{config.Retention: text})
		testenv.Must(t, err)
		policy, err := settings.Policy()
		testenv.Must(t, err)
		unused, err := policy.Unused([]string{"main", "etl/night"})
		if want[0] != '[' {
			testenv.Fails(t, err, backend.ErrInvalid, want)
			continue
		}
		testenv.Must(t, err)
		testenv.Equal(t, text, fmt.Sprint(unused), want)
	}
}
