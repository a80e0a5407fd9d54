// Package dynamo is a DynamoDB table as a packs.Medium. Importing it lets packs.Connect open dynamodb://TABLE.
package dynamo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/retry"
	"portolan/internal/base/secret"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
	"portolan/internal/remote/store/clouds/awsaccount"
)

func init() { packs.Register("dynamodb", connect) }

// table has an item for each object. All are in one partition, so that a query can list them.
type table struct {
	client *dynamodb.Client
	name   string
}

// These are the attributes of an item, and the value of the first.
const (
	partitionKey, sortKey, dataField, revisionField = "graph", "object", "content", "revision"

	partition = "portolan"
)

var tableName = regexp.MustCompile(`^[\w.-]{3,255}$`)

func connect(ctx context.Context, uri string, properties map[string]string) (packs.Medium, error) {
	name := strings.TrimSuffix(strings.TrimPrefix(uri, "dynamodb://"), "/")
	if !tableName.MatchString(name) {
		return nil, fault.Errorf(backend.ErrInvalid, "iceberg.uri must be dynamodb://TABLE, with 3 to 255 letters, digits, "+
			"'_', '-' and '.' for TABLE; the rest goes in settings such as iceberg.dynamodb.region")
	}
	account, err := awsaccount.Of(ctx, properties, "dynamodb")
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid, "dynamodb://%s cannot be opened: %s", name, secret.Mask(err.Error()))
	}
	// A region is not guessed: in another one the member would start a graph of their own.
	account.Region = cmp.Or(account.Region, properties["s3.region"])
	if account.Region == "" {
		return nil, fault.Errorf(backend.ErrInvalid,
			"dynamodb://%s needs a region; set iceberg.dynamodb.region or AWS_REGION", name)
	}
	client := dynamodb.NewFromConfig(account, func(options *dynamodb.Options) {
		options.Logger, options.Retryer = logging.Nop{}, awsretry.NewStandard(retryCutReplies)
		if endpoint := properties["dynamodb.endpoint"]; endpoint != "" {
			options.BaseEndpoint = &endpoint
		}
	})
	return table{client, name}, nil
}

// retryCutReplies adds a reply that ends halfway to what the SDK tries again.
func retryCutReplies(options *awsretry.StandardOptions) {
	isCut := func(err error) aws.Ternary {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return aws.TrueTernary
		}
		return aws.UnknownTernary
	}
	options.MaxAttempts, options.MaxBackoff = store.Attempts, 2*time.Second
	options.Retryables = append(options.Retryables, awsretry.IsErrorRetryableFunc(isCut))
}

func (t table) String() string { return "dynamodb://" + t.name }

func (table) Close() error { return nil }

// Largest leaves room for the other attributes in an item's 400 KB.
func (table) Largest() int { return 380 << 10 }

type item = map[string]types.AttributeValue

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

func keyOf(name string) item { return item{partitionKey: text(partition), sortKey: text(name)} }

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

const noTable = "ResourceNotFoundException"

// explain leaves out the server's words on a failed login, which can quote the session's token.
func (t table) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	code := codeOf(err)
	switch code {
	case "ConditionalCheckFailedException":
		return fmt.Errorf("%s: %w", t, store.ErrChanged)
	case "AccessDeniedException", "UnrecognizedClientException", "InvalidSignatureException",
		"IncompleteSignatureException", "ExpiredTokenException":
		return fault.Errorf(fs.ErrPermission, "%s: %s; check that your credentials allow it", t, code)
	case "ValidationException":
		return fault.Errorf(errors.ErrUnsupported, "%s: %.300s; its keys must be the strings %q and %q, so name a new table",
			t, secret.Mask(err.Error()), partitionKey, sortKey)
	}
	return fmt.Errorf("%s: %.400s", t, secret.Mask(err.Error()))
}

// Prepare makes the table if there is none, and waits until it can be used.
func (t table) Prepare(ctx context.Context) error {
	probe := func() error {
		_, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &t.name, Key: keyOf("probe")})
		return err
	}
	err := probe()
	if codeOf(err) != noTable {
		return t.explain(ctx, err)
	}
	_, err = t.client.CreateTable(ctx, &dynamodb.CreateTableInput{
		TableName: &t.name, BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: aws.String(partitionKey), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: aws.String(sortKey), AttributeType: types.ScalarAttributeTypeS},
		},
		KeySchema: []types.KeySchemaElement{
			{AttributeName: aws.String(partitionKey), KeyType: types.KeyTypeHash},
			{AttributeName: aws.String(sortKey), KeyType: types.KeyTypeRange},
		},
	})
	if err != nil && codeOf(err) != "ResourceInUseException" { // That means that a colleague was first.
		return t.explain(ctx, err)
	}
	untilMade := retry.Policy{
		Tries: 120, FirstPause: time.Second, LongestPause: time.Second,
		Retryable: func(err error) bool { return codeOf(err) == noTable },
	}
	return t.explain(ctx, retry.Do(ctx, untilMade, probe))
}

func (t table) Read(ctx context.Context, name string) (data []byte, revision string, err error) {
	request := &dynamodb.GetItemInput{TableName: &t.name, Key: keyOf(name), ConsistentRead: aws.Bool(true)}
	reply, err := t.client.GetItem(ctx, request)
	if codeOf(err) == noTable || (err == nil && len(reply.Item) == 0) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", t.explain(ctx, err)
	}
	data = []byte{}
	if content, ok := reply.Item[dataField].(*types.AttributeValueMemberB); ok {
		data = content.Value
	}
	return data, digest.Bytes(data), nil
}

func (t table) Write(ctx context.Context, name string, data []byte, expect *string) error {
	request := &dynamodb.PutItemInput{TableName: &t.name, Item: keyOf(name)}
	request.Item[dataField] = &types.AttributeValueMemberB{Value: data}
	request.Item[revisionField] = text(digest.Bytes(data))
	if expect != nil {
		request.ExpressionAttributeNames = map[string]string{"#revision": revisionField}
		request.ConditionExpression = aws.String("attribute_not_exists(#revision)")
	}
	if expect != nil && *expect != "" {
		request.ExpressionAttributeValues = item{":expected": text(*expect)}
		request.ConditionExpression = aws.String("#revision = :expected")
	}
	_, err := t.client.PutItem(ctx, request)
	return t.explain(ctx, err)
}

func (t table) Delete(ctx context.Context, name string) error {
	_, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &t.name, Key: keyOf(name)})
	return t.explain(ctx, err)
}

func (t table) List(ctx context.Context, folder string) (names []string, err error) {
	request := &dynamodb.QueryInput{
		TableName: &t.name, ConsistentRead: aws.Bool(true), ProjectionExpression: aws.String("#name"),
		KeyConditionExpression:    aws.String("#graph = :graph"),
		ExpressionAttributeNames:  map[string]string{"#graph": partitionKey, "#name": sortKey},
		ExpressionAttributeValues: item{":graph": text(partition)},
	}
	if folder != "" {
		request.KeyConditionExpression = aws.String("#graph = :graph AND begins_with(#name, :folder)")
		request.ExpressionAttributeValues[":folder"] = text(folder + "/")
	}
	for pages := dynamodb.NewQueryPaginator(t.client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if codeOf(err) == noTable {
			return nil, nil
		}
		if err != nil {
			return nil, t.explain(ctx, err)
		}
		for _, found := range page.Items {
			if name, ok := found[sortKey].(*types.AttributeValueMemberS); ok {
				names = append(names, name.Value)
			}
		}
	}
	return names, nil
}
