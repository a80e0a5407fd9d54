package nessieapi

import (
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
)

// This file puts replies in the terms of version 1. Its clients refuse a field that they do not know,
// and pynessie needs some fields even where they are null.

type object = map[string]any

// replyV1 translates a reply of version 2, and leaves any other as it is.
func replyV1(reply any) any {
	switch reply := reply.(type) {
	case wire.OneReference:
		return referenceV1(reply.Reference)
	case wire.Committed:
		return referenceV1(reply.Target)
	case wire.OneContent:
		return reply.Content
	case wire.Contents:
		return object{"contents": reply.Contents}
	case wire.References:
		return pageV1(reply.Page, "references", each(reply.References, referenceV1))
	case wire.Entries:
		return pageV1(reply.Page, "entries", each(reply.Entries, entryV1))
	case wire.History:
		return pageV1(reply.Page, "logEntries", each(reply.Entries, logEntryV1))
	case wire.Differences:
		return pageV1(reply.Page, "diffs", reply.Diffs)
	case wire.Merged:
		return mergedV1(reply)
	}
	return reply
}

func orNull[T ~string](text T) any {
	if text == "" {
		return nil
	}
	return text
}

func pageV1(page wire.Page, name string, items any) object {
	return object{name: items, "hasMore": page.HasMore, "token": orNull(page.Token)}
}

func referenceV1(ref wire.Reference) object {
	reply := object{"type": ref.Type, "name": ref.Name, "hash": ref.Hash}
	if m := ref.Metadata; m != nil {
		reply["metadata"] = object{
			"numCommitsAhead":    m.Ahead,
			"numCommitsBehind":   m.Behind,
			"numTotalCommits":    m.Total,
			"commonAncestorHash": orNull(m.Ancestor),
			"commitMetaOfHEAD":   metaV1(m.Head),
		}
	}
	return reply
}

// metaV1 has room for one author, one sign-off and one value of each property.
func metaV1(m *wire.CommitMeta) object {
	return object{
		"hash":        m.Hash,
		"message":     m.Message,
		"committer":   m.Committer,
		"commitTime":  m.CommitTime,
		"author":      wire.First(m.Authors),
		"authorTime":  m.AuthorTime,
		"signedOffBy": orNull(wire.First(m.SignedOffBy)),
		"properties":  wire.FirstOfEach(m.Properties),
	}
}

func entryV1(e wire.Entry) object { return object{"name": e.Name, "type": e.Type} }

func logEntryV1(e wire.LogEntry) object {
	reply := object{"commitMeta": metaV1(e.Meta), "parentCommitHash": e.Parent, "operations": nil}
	if e.Operations != nil {
		reply["operations"] = each(e.Operations, operationV1)
	}
	return reply
}

func operationV1(op wire.Operation) object {
	reply := object{"type": op.Type, "key": op.Key}
	if op.Type == graph.Put {
		reply["content"], reply["expectedContent"] = op.Content, nil
	}
	return reply
}

// mergedV1 lists no commits of either side, and neither does Nessie.
func mergedV1(m wire.Merged) object {
	return object{
		"wasApplied":          m.Applied,
		"wasSuccessful":       m.Successful,
		"targetBranch":        m.Target,
		"effectiveTargetHash": m.Before,
		"resultantTargetHash": orNull(m.After),
		"expectedHash":        m.Expected,
		"commonAncestor":      orNull(m.Ancestor),
		"sourceCommits":       []any{},
		"targetCommits":       nil,
		"details":             each(m.Details, detailV1),
	}
}

func detailV1(d wire.KeyDetail) object {
	conflict := "NONE"
	if d.Conflict != nil {
		conflict = "UNRESOLVABLE"
	}
	return object{
		"key":           d.Key,
		"mergeBehavior": d.Behavior,
		"conflictType":  conflict,
		"sourceCommits": []any{},
		"targetCommits": []any{},
	}
}
