package config_test

import (
	"fmt"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/test/testenv"
)

func TestEditsByTwoProgramsAreBothKept(t *testing.T) {
	const writers = 8
	root := load(t, "").Root
	var group sync.WaitGroup
	for i := range writers {
		c, err := config.Load(root, nil)
		testenv.Must(t, err)
		group.Go(func() {
			if err := c.SetKey(backend.CollectionID(fmt.Sprint("c", i)), []string{"id"}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	c, err := config.Load(root, nil)
	testenv.Must(t, err)
	testenv.Equal(t, "collections with a key", len(c.Configured()), writers)
}

func TestIcebergPropertiesMayComeFromAnAnchor(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	c := load(t, "x: &x {uri: 'sqlite:///team.db'}\ny: &y {region: north}\niceberg: {<<: *x, s3: *y}")
	testenv.Equal(t, "properties", c.Iceberg(), map[string]string{"uri": "sqlite:///team.db", "s3.region": "north"})
}

func TestAnIcebergPropertyIsReplacedHoweverItIsSpelt(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, value := range []string{"south", ""} {
		c := load(t, "iceberg:\n  s3: {endpoint: here}\n  s3.region: north")
		testenv.Must(t, c.Set("iceberg.s3.region", value))
		testenv.Equal(t, "region", c.Iceberg()["s3.region"], value)
	}
}

func TestASecretSettingIsHiddenWhole(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	c := load(t, `iceberg: {credential: "me:open&sesame", token: open sesame, header.Authorization: Bearer sesame,
  uri: "https://me:sesame@example.org/iceberg", s3.region: north}`)
	for key, want := range map[string]string{
		"credential": "***", "token": "***", "header.Authorization": "***", "s3.secret-access-key": "",
		"uri": "https://***@example.org/iceberg", "s3.region": "north",
	} {
		testenv.Equal(t, key, c.Show("iceberg."+key).Value, want)
	}
}

func TestAnIcebergPropertyLeavesThoseThatStartAsItDoes(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, text := range []string{"", "iceberg: {s3: {signer: old}}", "iceberg: {s3: {signer: {uri: old}}}"} {
		c := load(t, text)
		want := c.Iceberg()
		for _, property := range []string{"s3.signer", "s3.signer.uri", "s3.signer"} {
			testenv.Must(t, c.Set("iceberg."+property, "new"))
			want[property] = "new"
			testenv.Equal(t, "properties after "+property, c.Iceberg(), want)
		}
		testenv.Must(t, c.Set("iceberg.s3.signer", ""))
		testenv.Equal(t, "properties", c.Iceberg(), map[string]string{"s3.signer.uri": "new"})
	}
}

func TestAHooksLoginIsHidden(t *testing.T) {
	c := load(t, `hooks:
  post-publish: ['curl -H "Authorization: Bearer sesame" -H "X-Api-Key: sesame" https://example.org/new']`)
	testenv.Equal(t, "hook", c.Show(config.PostPublish).Value,
		`curl -H "Authorization: ***" -H "X-Api-Key: ***" https://example.org/new`)
}
