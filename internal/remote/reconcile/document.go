package reconcile

import (
	"context"
	"reflect"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/stacdoc"
)

// documentEdit makes the fields of a STAC document merge one by one. They repeat the keys of
// metadata.yaml, so edits to two of those would otherwise clash here.
func (r Sides) documentEdit(ctx context.Context, edit site.Edit) site.Edit {
	local, remote := edit.Local, edit.Remote
	if local == remote {
		return edit
	}
	ours, ourDamage := stacdoc.Decode(edit.Ours)
	theirs, theirDamage := stacdoc.Decode(edit.Theirs)
	if theirDamage != nil { // The upload writes it again.
		edit.Remote = edit.Local
		return edit
	}
	edit.Merge = func(was string, behavior backend.Behavior) (take func() error, clashes []string) {
		base := r.baseOf(edit.Name, fieldsOf(textOf(was, local, remote)), fieldsOf(local))
		merged, clashes := mergeKeys(edit.Name, base, fieldsOf(local), fieldsOf(remote), behavior)
		switch {
		case ourDamage != nil:
			return edit.Take, nil
		case reflect.DeepEqual(merged, fieldsOf(local)):
			return nil, clashes
		}
		return func() error {
			copyFields(ours, theirs, fieldsOf(local), merged)
			data, err := stacdoc.Encode(ours)
			if err != nil {
				return err
			}
			return store.Write(ctx, store.Folder(r.Config.Root), edit.Name, data, store.PutOptions{})
		}, clashes
	}
	return edit
}

// fieldsOf reads what stacdoc.Edits wrote. Any other text has no fields.
func fieldsOf(text string) map[string]any {
	fields, err := stacdoc.Decode([]byte(text))
	if err != nil {
		return map[string]any{}
	}
	return fields
}

// textOf returns what was agreed of a document. Earlier releases remembered only its hash.
func textOf(agreed string, candidates ...string) string {
	for _, text := range candidates {
		if digest.Bytes([]byte(text)) == agreed {
			return text
		}
	}
	return agreed
}

// copyFields gives a document another's fields, where the edits before a merge and after it differ.
func copyFields(to, from, before, after map[string]any) {
	for _, edits := range []map[string]any{before, after} {
		for field := range edits {
			if reflect.DeepEqual(before[field], after[field]) {
				continue
			}
			if field == "columns" {
				field = "table:columns"
			}
			to[field] = from[field]
			if from[field] == nil {
				delete(to, field)
			}
		}
	}
}
