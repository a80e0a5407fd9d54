package admit

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
)

// releaseProperty asks for a release when an engine sets it, with the message as its value. That gives
// any engine's SQL a way to release. It is never stored.
const releaseProperty = tables.Name + ".release"

// ReleaseAsked is the refusal of a commit that does nothing but ask for a release. Its caller should
// make that release in the commit's place. It is a backend.ErrInvalid for one that cannot.
type ReleaseAsked struct {
	Collection backend.CollectionID
	Options    backend.PublishOptions
}

func (r *ReleaseAsked) Error() string { return r.Unwrap().Error() }

func (r *ReleaseAsked) Unwrap() error {
	return graph.Errorf(graph.BadRequest,
		"to release %s, set %s in a statement that changes nothing else", r.Collection, releaseProperty)
}

// clientsOwn are the properties that Nessie's Java client sets unasked, besides those named after Nessie.
var clientsOwn = []string{state.GCProperty, "write.metadata.delete-after-commit.enabled"}

// checkRelease returns an error if a table's next state asks for a release.
func checkRelease(old, next *tables.Table) error {
	if next == nil {
		return nil
	}
	asked := &ReleaseAsked{Collection: next.ID}
	others := maps.Clone(next.Metadata.Properties())
	for name, value := range next.Metadata.Properties() {
		if name != releaseProperty && !strings.HasPrefix(name, releaseProperty+".") {
			continue
		}
		if err := asked.set(name, value); err != nil {
			return err
		}
		delete(others, name)
	}
	if len(others) == len(next.Metadata.Properties()) {
		return nil
	}
	_, hasMessage := next.Metadata.Properties()[releaseProperty]
	if !hasMessage || old == nil || !sameButProperties(old.Metadata, next.Metadata) {
		return asked.Unwrap()
	}
	for _, name := range state.ChangedKeys(old.Metadata.Properties(), others) {
		if !slices.Contains(clientsOwn, name) && !strings.HasPrefix(name, "nessie.") {
			return asked.Unwrap()
		}
	}
	return asked
}

func (r *ReleaseAsked) set(name, value string) error {
	part := strings.TrimPrefix(name, releaseProperty)
	switch {
	case part == "":
		r.Options.Message = value
	case part == ".version":
		r.Options.Version = value
	case part == ".bump":
		r.Options.Bump = backend.Bump(value)
	case part == ".breaking" && (value == "true" || value == "false"):
		r.Options.Breaking = value == "true"
	case part == ".allow":
		for guard := range strings.SplitSeq(value, ",") {
			r.Options.Allow = append(r.Options.Allow, backend.Guard(strings.TrimSpace(guard)))
		}
	default:
		return graph.Errorf(graph.BadRequest, "a release does not take %.80q = %.80q; beside %s it takes .version, "+
			".bump, .allow, and .breaking with true or false", name, value, releaseProperty)
	}
	return nil
}

// sameButProperties reports whether nothing of a table would be lost by keeping a in place of b.
func sameButProperties(a, b table.Metadata) bool {
	sameRef := func(a, b table.SnapshotRef) bool { return a.Equals(b) }
	sameRefs := maps.EqualFunc(maps.Collect(a.Refs()), maps.Collect(b.Refs()), sameRef)
	return sameRefs && a.TableUUID() == b.TableUUID() && a.Version() == b.Version() &&
		a.LastSequenceNumber() == b.LastSequenceNumber() && len(a.Snapshots()) == len(b.Snapshots()) &&
		a.CurrentSchema().ID == b.CurrentSchema().ID && a.DefaultPartitionSpec() == b.DefaultPartitionSpec() &&
		a.DefaultSortOrder() == b.DefaultSortOrder()
}
