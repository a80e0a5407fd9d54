package filter

import (
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
)

// Key returns what an expression sees of a key.
func Key(k graph.Key) Variables {
	return Variables{
		"key": k.String(), "encodedKey": k.Encoded(), "keyElements": k.Elements(), "name": k.Name(),
		"namespace": k.Parent().String(), "namespaceElements": k.Parent().Elements(),
	}
}

// Entry returns the variables of the subject Entries.
func Entry(e graph.Entry) Variables {
	entry := Key(e.Key)
	entry["contentType"], entry["contentId"] = string(e.Content.Type), e.Content.ID
	return Variables{"entry": entry}
}

// Ref returns the variables of the subject Refs. Those of its head are empty.
func Ref(r graph.Ref) Variables {
	return Variables{
		"ref":     Variables{"name": r.Name, "hash": string(r.Hash), "type": string(r.Type)},
		"refType": string(r.Type), "refMeta": Variables{}, "commit": Commit(new(graph.Commit)),
	}
}

// Commit returns what an expression sees of a commit.
func Commit(c *graph.Commit) Variables {
	var parents []string
	for _, parent := range c.Parents() {
		parents = append(parents, string(parent))
	}
	return Variables{
		"hash":               string(c.Hash),
		"message":            c.Message,
		"committer":          c.Committer,
		"commitTime":         c.Time,
		"authorTime":         c.AuthorTime,
		"author":             wire.First(c.Authors),
		"authors":            c.Authors,
		"allAuthors":         c.Authors,
		"signedOffBy":        wire.First(c.SignedOffBy),
		"allSignedOffBy":     c.SignedOffBy,
		"properties":         wire.FirstOfEach(c.Properties),
		"allProperties":      c.Properties,
		"parentCommitHashes": parents,
	}
}

// Operation returns what an expression sees of one of a commit's operations.
func Operation(op wire.Operation) Variables {
	c := wire.ValueOf(op.Content)
	variables := Key(graph.KeyOf(op.Key.Elements...))
	variables["type"] = string(op.Type)
	variables["content"] = Variables{
		"type":             string(c.Type),
		"id":               c.ID,
		"metadataLocation": c.Location,
		"snapshotId":       wire.ValueOf(c.Snapshot),
		"properties":       c.Properties,
	}
	return variables
}
