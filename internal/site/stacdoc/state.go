package stacdoc

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/layout"
)

// State is all that a rollback or a withdrawal changes in a version's document.
type State struct {
	Withdrawn bool
	Reason    string
	// Before and After are the numbers of the live versions next to it, or "". Withdrawn versions are
	// passed over, so that following links never leads to one.
	Before, After string
}

// States returns the state of each of the kept versions, which are given oldest first.
func States(versions []backend.Version) []State {
	states := make([]State, len(versions))
	var before, after string
	for i, v := range versions {
		states[i] = State{Withdrawn: v.Withdrawn, Reason: v.WithdrawnReason, Before: before}
		before = cmp.Or(liveNumber(v), before)
	}
	for i, v := range slices.Backward(versions) {
		states[i].After = after
		after = cmp.Or(liveNumber(v), after)
	}
	return states
}

// StateOf returns one version's state. One that is not among the kept ones has no neighbours.
func StateOf(versions []backend.Version, v backend.Version) State {
	state := State{Withdrawn: v.Withdrawn, Reason: v.WithdrawnReason}
	at := slices.IndexFunc(versions, func(other backend.Version) bool {
		return other.SnapshotID == v.SnapshotID && other.Number == v.Number
	})
	if at < 0 {
		return state
	}
	for i := at - 1; i >= 0 && state.Before == ""; i-- {
		state.Before = liveNumber(versions[i])
	}
	for i := at + 1; i < len(versions) && state.After == ""; i++ {
		state.After = liveNumber(versions[i])
	}
	return state
}

// liveNumber is empty for a withdrawn version.
func liveNumber(v backend.Version) string {
	if v.Withdrawn {
		return ""
	}
	return v.Number
}

// Fields returns the members that say whether the version is withdrawn.
func (s State) Fields() object {
	fields := object{"deprecated": s.Withdrawn}
	if s.Withdrawn && s.Reason != "" {
		fields[WithdrawnField] = s.Reason
	}
	return fields
}

// These are the relations of a version to its neighbours.
const (
	predecessor = "predecessor-version"
	successor   = "successor-version"
)

// Links returns the links to the neighbours, from a document that lies nested folders below the collection's.
func (s State) Links(nested int) (links []any) {
	if s.Before != "" {
		links = append(links, VersionLink(predecessor, s.Before, nested))
	}
	if s.After != "" {
		links = append(links, VersionLink(successor, s.After, nested))
	}
	return links
}

// VersionLink returns a link to a version's document.
func VersionLink(rel, number string, nested int) object {
	return JSONLink(rel, Up(nested)+Escape(layout.VersionDocument(number)), "Version "+number)
}

// topMember returns what starts a member of a document that Encode wrote. No JSON string has a line break.
func topMember(key string) string { return "\n  \"" + key + `": ` }

// Restate gives a version's document another state, in the same memory if it fits. The columns and the
// assets, which may be thousands, are not parsed. It returns nil if the document is not as Encode wrote it.
func (s State) Restate(document []byte) []byte {
	start := bytes.Index(document, []byte(topMember("table:columns")))
	end := bytes.LastIndex(document, []byte(topMember("links")))
	if start < 0 || end < start {
		return nil
	}
	doc, err := Decode(slices.Concat(document[:start], document[end:]))
	if err != nil {
		return nil
	}
	delete(doc, WithdrawnField)
	maps.Copy(doc, s.Fields())
	DropLinks(doc, func(link any) bool { return Text(link, "rel") == predecessor || Text(link, "rel") == successor })
	latest := slices.IndexFunc(List(doc, "links"), func(link any) bool { return Text(link, "rel") == "latest-version" })
	doc["links"] = slices.Insert(List(doc, "links"), latest+1, s.Links(1)...)
	rest, err := Encode(doc)
	if err != nil {
		return nil
	}
	links := bytes.LastIndex(rest, []byte(topMember("links")))
	document = append(document[:end], rest[links:]...)
	return slices.Replace(document, 0, start, rest[:links]...)
}
