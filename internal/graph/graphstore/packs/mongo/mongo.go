// Package mongo is a MongoDB collection as a packs.Medium. Importing it lets packs.Connect open mongodb://HOST/DB.
package mongo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/secret"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
)

func init() {
	packs.Register(connstring.SchemeMongoDB, connect)
	packs.Register(connstring.SchemeMongoDBSRV, connect)
}

// collection has a document for each object.
type collection struct {
	documents *mongo.Collection
	name      string
}

type document struct {
	Name     string `bson:"_id"`
	Content  []byte `bson:"content"`
	Revision string `bson:"revision"`
}

// errURI stands in for the parser's own message, which may quote the password.
var errURI = fault.Errorf(backend.ErrInvalid, "iceberg.uri must be mongodb://HOST/DB; name the database, "+
	"check any options after it, and percent-encode any special characters in a password")

func connect(_ context.Context, uri string, _ map[string]string) (packs.Medium, error) {
	parsed, err := connstring.ParseAndValidate(uri)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, fmt.Errorf("the MongoDB server in iceberg.uri cannot be found: %s", lookup.Err)
	}
	if err != nil || parsed.Database == "" {
		return nil, errURI
	}
	name := parsed.Scheme + "://" + strings.Join(parsed.RawHosts, ",") + "/" + parsed.Database
	settings := options.Client().SetServerSelectionTimeout(10 * time.Second).SetTimeout(time.Minute).ApplyURI(uri)
	// These hold whatever the URI asks for. With less, a failover could undo a commit that was acknowledged.
	settings.SetWriteConcern(&writeconcern.WriteConcern{W: "majority", Journal: new(true)})
	settings.SetReadConcern(readconcern.Majority()).SetReadPreference(readpref.Primary())
	// With streaming, closing would wait for the server's next heartbeat.
	settings.SetServerMonitoringMode(options.ServerMonitoringModePoll)
	client, err := mongo.Connect(settings)
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid, "%s cannot be opened: %s", name, secret.Mask(err.Error()))
	}
	return collection{client.Database(parsed.Database).Collection("portolan_graph"), name}, nil
}

func (c collection) String() string { return c.name }

func (c collection) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.documents.Database().Client().Disconnect(ctx) // Every write has had its answer, so nothing can be lost.
	return nil
}

// Largest is half of what a document may have.
func (collection) Largest() int { return 8 << 20 }

// Prepare has nothing to do, since the first write makes the collection.
func (collection) Prepare(context.Context) error { return nil }

func (c collection) explain(ctx context.Context, err error) error {
	const unauthorized, wrongLogin = 13, 18
	refusal, refused := errors.AsType[mongo.ServerError](err)
	handshake, _ := errors.AsType[driver.Error](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case refused && refusal.HasErrorCode(unauthorized):
		return fault.Errorf(fs.ErrPermission, "%s refuses this user; give one with the role readWrite in iceberg.uri", c)
	case handshake.Code == wrongLogin:
		return fault.Errorf(fs.ErrPermission,
			"%s refuses this login; check the user, the password and the option authSource in iceberg.uri", c)
	}
	return fmt.Errorf("%s: %.400s", c, secret.Mask(err.Error()))
}

func (c collection) Read(ctx context.Context, name string) (data []byte, revision string, err error) {
	var found document
	err = c.documents.FindOne(ctx, bson.M{"_id": name}).Decode(&found)
	if errors.Is(err, mongo.ErrNoDocuments) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", c.explain(ctx, err)
	}
	return append([]byte{}, found.Content...), found.Revision, nil
}

func (c collection) Write(ctx context.Context, name string, data []byte, expect *string) error {
	filter := bson.M{"_id": name}
	if expect != nil {
		filter["revision"] = *expect
	}
	// No document has an empty revision. To expect that is to insert one, which fails if its name is taken.
	insert := options.Replace().SetUpsert(expect == nil || *expect == "")
	reply, err := c.documents.ReplaceOne(ctx, filter, document{name, data, digest.Bytes(data)}, insert)
	if mongo.IsDuplicateKeyError(err) || (err == nil && reply.MatchedCount+reply.UpsertedCount == 0) {
		return fmt.Errorf("%s: %w", c, store.ErrChanged)
	}
	return c.explain(ctx, err)
}

func (c collection) Delete(ctx context.Context, name string) error {
	_, err := c.documents.DeleteOne(ctx, bson.M{"_id": name})
	return c.explain(ctx, err)
}

func (c collection) List(ctx context.Context, folder string) (names []string, err error) {
	filter := bson.M{}
	if folder != "" {
		filter["_id"] = bson.Regex{Pattern: "^" + folder + "/"}
	}
	err = c.documents.Distinct(ctx, "_id", filter).Decode(&names)
	return names, c.explain(ctx, err)
}
