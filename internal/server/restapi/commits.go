package restapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"portolan/backend"
	"portolan/internal/catalog/hosted"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
	"portolan/internal/server/httpjson"
)

// tableChange is a client's commit to one table. Applying updates changes them, so
// each attempt decodes its own.
type tableChange struct {
	Identifier   identifier
	Requirements table.Requirements
	Updates      json.RawMessage
}

func (r *request) updateTable() (any, error) {
	var body tableChange
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	var reply loaded
	err := r.change(r.path.ref, func(e *edit) (err error) {
		reply, err = r.applyChange(e, r.path.key, body)
		return err
	})
	if asked, ok := errors.AsType[*admit.ReleaseAsked](err); ok {
		reply, err = r.release(asked)
	}
	return map[string]any{"metadata-location": reply.Location, "metadata": reply.Metadata}, err
}

// release makes the release that a commit has asked for, and returns the table as it then is.
func (r *request) release(asked *admit.ReleaseAsked) (loaded, error) {
	line, err := r.At(r.ctx, r.path.ref)
	if err != nil {
		return loaded{}, err
	}
	unfinished := r.Releaser().InPlaceOfCommit(r.ctx, line.Ref().Name, asked)
	if unfinished != nil && !errors.Is(unfinished, backend.ErrPostAdd) {
		return loaded{}, unfinished
	}
	line, _, err = r.found(graph.Table)
	if err != nil {
		return loaded{}, err
	}
	now, err := r.readTable(line, r.path.key)
	if err != nil {
		return loaded{}, err
	}
	return loadedAt(now.MetadataLocation, now.Metadata), unfinished
}

func (r *request) transaction() (any, error) {
	var body struct {
		Changes []tableChange `json:"table-changes"`
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	keys, seen := make([]graph.Key, len(body.Changes)), map[graph.Key]bool{}
	for i, change := range body.Changes {
		key, err := graph.NewKey(append(change.Identifier.Namespace, change.Identifier.Name)...)
		if err != nil {
			return nil, err
		}
		if seen[key] {
			return nil, graph.Invalidf("%s is in the transaction twice; put its updates together", key)
		}
		keys[i], seen[key] = key, true
	}
	if len(keys) == 0 {
		return nil, graph.Invalidf("a transaction needs table-changes")
	}
	return nil, r.change(r.ref, func(e *edit) error {
		var messages []string
		for i, change := range body.Changes {
			if _, err := r.applyChange(e, keys[i], change); err != nil {
				return err
			}
			if e.message != "" {
				messages = append(messages, e.message)
				e.message = ""
			}
		}
		e.message = strings.Join(messages, "\n* ")
		if len(messages) > 1 {
			e.message = fmt.Sprintf("Catalog commit with %d operations\n\n* %.60000s", len(messages), e.message)
		}
		return nil
	})
}

func commitFailed(cause error) error {
	return httpjson.Named(http.StatusConflict, "CommitFailedException", "%v", cause)
}

func (r *request) applyChange(e *edit, key graph.Key, change tableChange) (reply loaded, err error) {
	var updates table.Updates
	if err := json.Unmarshal(change.Updates, &updates); err != nil {
		return reply, graph.Invalidf("the updates cannot be read: %.300v", err)
	}
	creates := func(req table.Requirement) bool { return req.GetType() == "assert-create" }
	if slices.ContainsFunc(change.Requirements, creates) {
		return r.commitStaged(e, key, change, updates)
	}
	old, err := r.find(e, graph.Table, key)
	if err != nil {
		return reply, err
	}
	base, err := r.readTable(e, key)
	if err != nil {
		return reply, err
	}
	if revision := r.http.Header.Get(hosted.BaseHeader); revision != "" {
		if revision != hosted.Revision(base.Metadata) {
			return reply, commitFailed(tables.ErrRace)
		}
		updates = hosted.WithoutMarks(updates)
	}
	for _, requirement := range change.Requirements {
		if err := requirement.Validate(base.Metadata); err != nil {
			return reply, commitFailed(err)
		}
	}
	if len(updates) == 0 {
		// This table's requirements must still hold when the others commit.
		e.add(graph.Unchanged, key, nil)
		return loadedAt(base.MetadataLocation, base.Metadata), nil
	}
	updates = append(updates, table.NewRemovePropertiesUpdate([]string{commitProperty, refProperty, contentProperty}))
	metadata, err := guarded(func() (table.Metadata, error) {
		return table.UpdateTableMetadata(base.Metadata, updates, base.MetadataLocation)
	})
	if err != nil && strings.Contains(err.Error(), "last sequence number") {
		// Another writer has taken the sequence number, so the client can try again.
		return reply, commitFailed(err)
	}
	if err != nil {
		return reply, err
	}
	// A colleague that takes in a remote's versions has had to give them new times.
	metadata, err = hosted.WithOriginalSnapshots(metadata)
	if err != nil {
		return reply, graph.Invalidf("%v", err)
	}
	if err := r.checkTable(key, base, metadata); err != nil {
		return reply, err
	}
	return r.putTable(e, key, old, "Update", metadata)
}

// commitStaged makes the table that a staged create described.
func (r *request) commitStaged(
	e *edit, key graph.Key, change tableChange, updates table.Updates,
) (reply loaded, err error) {
	if err := r.checkFree(e, graph.Table, key); err != nil {
		return reply, err
	}
	var upgrades []struct {
		Version int `json:"format-version"`
	}
	// The same text has been read as updates already.
	_ = json.Unmarshal(change.Updates, &upgrades)
	version := 0
	for _, upgrade := range upgrades {
		version = cmp.Or(version, upgrade.Version)
	}
	metadata, err := guarded(func() (table.Metadata, error) {
		builder, err := table.NewMetadataBuilder(cmp.Or(version, table.DefaultFormatVersion))
		if err != nil {
			return nil, err
		}
		first := []table.Update{
			table.NewAssignUUIDUpdate(uuid.New()),
			table.NewSetLocationUpdate(r.newFolder(key, graph.Table)),
			table.NewSetPropertiesUpdate(r.sparing(nil)),
		}
		for _, update := range append(first, inOrder(updates)...) {
			if err := update.Apply(builder); err != nil {
				return nil, err
			}
		}
		return builder.Build()
	})
	if err != nil {
		return reply, err
	}
	if err := r.checkTable(key, nil, metadata); err != nil {
		return reply, err
	}
	return r.putTable(e, key, nil, "Create", metadata)
}

// inOrder puts a new table's schema before what refers to it, and adds the defaults
// that a client has left out.
func inOrder(updates table.Updates) table.Updates {
	var ordered table.Updates
	for _, step := range []struct {
		action    string
		otherwise table.Update
	}{
		{table.UpdateAddSchema, nil},
		{table.UpdateSetCurrentSchema, table.NewSetCurrentSchemaUpdate(-1)},
		{table.UpdateAddSpec, table.NewAddPartitionSpecUpdate(iceberg.UnpartitionedSpec, false)},
		{table.UpdateSetDefaultSpec, table.NewSetDefaultSpecUpdate(-1)},
		{table.UpdateAddSortOrder, table.NewAddSortOrderUpdate(new(table.UnsortedSortOrder))},
		{table.UpdateSetDefaultSortOrder, table.NewSetDefaultSortOrderUpdate(-1)},
	} {
		at := slices.IndexFunc(updates, func(u table.Update) bool { return u.Action() == step.action })
		if at >= 0 {
			ordered = append(ordered, updates[at])
			updates = slices.Delete(updates, at, at+1)
		} else if step.otherwise != nil {
			ordered = append(ordered, step.otherwise)
		}
	}
	return append(ordered, updates...)
}
