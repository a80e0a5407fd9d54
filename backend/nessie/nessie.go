// Package nessie keeps a catalog in a commit graph that follows Project Nessie, with
// branches, tags and merges over all its collections. It needs no server. Importing
// it registers the backend "nessie".
//
// The backend has all the abilities of the Iceberg one, at the ref in the setting
// "ref". It is also a [backend.Brancher], a [backend.Merger] and a
// [backend.BatchPublisher]. Only the default branch has STAC and a remote, so drift,
// sync and clone always concern that.
package nessie

import (
	"context"

	"portolan/backend"
	_ "portolan/backend/iceberg" // It brings the default backend, and the clients of all servers.
	"portolan/internal/backends/branched"
	"portolan/internal/config"
	_ "portolan/internal/graph/graphstore/packs/dynamo" // It registers the client of DynamoDB.
	_ "portolan/internal/graph/graphstore/packs/mongo"  // It registers the client of MongoDB.
	"portolan/internal/repo"
	"portolan/internal/repo/team"
)

func init() { backend.Register(repo.Name, open) }

func open(ctx context.Context, opts backend.Options) (backend.VersioningBackend, error) {
	settings, err := config.Load(opts.Dir, opts.Settings)
	if err != nil {
		return nil, err
	}
	member, err := team.Open(ctx, settings, opts)
	if err != nil {
		return nil, err
	}
	b, _, err := branched.New(member.Repo, settings.Get(config.Ref))
	if err != nil {
		return nil, err
	}
	return b, nil
}
