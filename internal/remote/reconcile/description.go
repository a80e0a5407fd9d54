package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/bounded"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
	"portolan/internal/remote/threeway"
	"portolan/internal/site"
)

// descriptionEdit returns the edit of a folder's metadata.yaml. Each of its keys merges by itself.
func (r Sides) descriptionEdit(dir, local, remote string) site.Edit {
	name := path.Join(dir, layout.Metadata)
	merge := func(was string, behavior backend.Behavior) (take func() error, clashes []string) {
		merged, clashes := mergeKeys(name, keysOf(was), keysOf(local), keysOf(remote), behavior)
		if reflect.DeepEqual(merged, keysOf(local)) {
			return nil, clashes
		}
		return func() error {
			if reflect.DeepEqual(merged, keysOf(remote)) {
				return writeDescription(r.Config.Root, dir, remote)
			}
			text, err := yaml.Marshal(merged)
			if err != nil {
				return err
			}
			return writeDescription(r.Config.Root, dir, string(text))
		}, clashes
	}
	return site.Edit{Name: name, Local: local, Remote: remote, Merge: merge}
}

// TakeDescriptions takes in colleagues' edits, if they have changed the description of a collection or
// of a catalog above it. It leaves a clash, and settings that are damaged, to the upload.
func (r Sides) TakeDescriptions(ctx context.Context, id backend.CollectionID) error {
	theirs, err := r.theirSettings(ctx, id)
	if errors.Is(err, backend.ErrDamaged) {
		return nil
	}
	if err != nil || theirs == nil {
		return err
	}
	edits, err := r.settingsEdits(id, theirs)
	if err != nil {
		return err
	}
	agreed, err := r.readAgreed(id)
	if err != nil {
		return err
	}
	changed := slices.ContainsFunc(edits, func(edit site.Edit) bool {
		take, _ := resolve(edit, agreed.of(edit), backend.Normal)
		return take != nil && strings.HasSuffix(edit.Name, layout.Metadata)
	})
	if !changed {
		return nil
	}
	// The documents repeat the description, so their edits must come with it.
	incoming, err := r.incoming(ctx, id, theirs, backend.Normal)
	if errors.Is(err, backend.ErrConflict) {
		return nil
	}
	if err != nil {
		return err
	}
	return incoming.Take()
}

// keysOf reads a description that about.Export wrote. Any other text stands for one key.
func keysOf(text string) map[string]any {
	keys := map[string]any{}
	if yaml.Unmarshal([]byte(text), &keys) != nil {
		return map[string]any{"": text}
	}
	return keys
}

func descriptionFile(root, dir string) string {
	return filepath.Join(root, filepath.FromSlash(dir), layout.Metadata)
}

// writeDescription keeps the file that it replaces, whose comments the remote does not have.
func writeDescription(root, dir, text string) error {
	file := descriptionFile(root, dir)
	advice := "ask the publisher to shorten it in the remote's " + path.Base(settingsKey)
	if err := bounded.CheckFile([]byte(text), file, limits.SettingsBytes, advice); err != nil {
		return err
	}
	old, err := os.ReadFile(file)
	if err == nil {
		err = durable.Replace(backupOf(file), old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.WriteFile(file, []byte(text))
}

// mergeKeys merges the keys of a file. It words each clash for a message.
func mergeKeys(file string, was, ours, theirs map[string]any, behavior backend.Behavior,
) (merged map[string]any, clashes []string) {
	take, keys := threeway.Changes(was, ours, theirs, behavior)
	merged = map[string]any{}
	maps.Copy(merged, ours)
	for key, value := range take {
		merged[key] = value
		if value == nil {
			delete(merged, key)
		}
	}
	for _, key := range keys {
		clashes = append(clashes, key+" in "+file)
	}
	return merged, clashes
}
