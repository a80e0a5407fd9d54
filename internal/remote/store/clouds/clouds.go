// Package clouds holds what differs between S3, GCS and Azure. Importing it lets package store
// open buckets. Each cloud's own client retries failed requests, parts of uploads included.
package clouds

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azureblobs "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"github.com/googleapis/gax-go/v2"
	gcaws "gocloud.dev/aws"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcp"
	"google.golang.org/api/googleapi"

	"portolan/internal/remote/store"
)

func init() { store.UseClouds(clouds{}) }

type clouds struct{}

func (clouds) Open(ctx context.Context, o *store.Opener, u *url.URL) (*blob.Bucket, error) {
	switch u.Scheme {
	case "s3":
		return openS3(ctx, o, u.Host, u.Query())
	case "gs":
		return openGCS(ctx, o, u.Host, u.Query())
	}
	return openAzure(ctx, u)
}

func openS3(ctx context.Context, o *store.Opener, name string, query url.Values) (*blob.Bucket, error) {
	take := func(key string) string {
		defer query.Del(key)
		return query.Get(key)
	}
	endpoint := cmp.Or(take("endpoint"), o.Properties["s3.endpoint"])
	pathStyle := cmp.Or(take("use_path_style"), take("s3ForcePathStyle"), take("hostname_immutable"))
	plainHTTP := take("disable_https") == "true"
	property := func(name string) string { return cmp.Or(o.Properties["s3."+name], o.Properties["client."+name]) }
	for key, value := range map[string]string{"region": property("region"), "profile": property("profile-name")} {
		if value != "" && !query.Has(key) {
			query.Set(key, value)
		}
	}
	config, err := gcaws.V2ConfigFromURLParams(ctx, query)
	if err != nil {
		return nil, err
	}
	config.Region, config.Logger = cmp.Or(config.Region, "us-east-1"), logging.Nop{}
	key := property("access-key-id")
	if key != "" {
		secret, token := property("secret-access-key"), property("session-token")
		config.Credentials = credentials.NewStaticCredentialsProvider(key, secret, token)
	}
	if o.Anonymous && config.Credentials != nil {
		_, err := config.Credentials.Retrieve(ctx)
		if err != nil {
			config.Credentials = aws.AnonymousCredentials{}
		}
	}
	client := s3.NewFromConfig(config, func(options *s3.Options) {
		options.Retryer = retry.NewStandard(retryS3)
		options.APIOptions = append(options.APIOptions, abortEvenIfCancelled)
		options.EndpointOptions.DisableHTTPS = plainHTTP
		if endpoint != "" {
			options.BaseEndpoint = &endpoint
		}
		if options.BaseEndpoint != nil {
			// Few servers other than Amazon's have a host name for each bucket, or its newer checksums.
			options.UsePathStyle = pathStyle != "false" && o.Properties["s3.force-virtual-addressing"] != "true"
			options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
	})
	checksums := client.Options().RequestChecksumCalculation
	return s3blob.OpenBucket(ctx, client, name, &s3blob.Options{RequestChecksumCalculation: checksums})
}

// retryS3 adds status 429 to what the SDK tries again. R2 takes one write a second to a
// key and answers 429 to the others, so those wait for that second to pass.
func retryS3(options *retry.StandardOptions) {
	tooMany := retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}}
	usual := retry.NewExponentialJitterBackoff(2 * time.Second)
	options.MaxAttempts = store.Attempts
	options.Retryables = append(options.Retryables, tooMany)
	options.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
		if tooMany.IsErrorRetryable(err).Bool() {
			return time.Second + rand.N(time.Duration(attempt)*200*time.Millisecond+1), nil
		}
		return usual.BackoffDelay(attempt, err)
	})
}

// abortEvenIfCancelled lets a cancelled upload give its parts back. The SDK asks with the
// context that has just ended, and S3 keeps, hides and bills parts until it is asked.
func abortEvenIfCancelled(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("AbortEvenIfCancelled", abortLate), middleware.Before)
}

func abortLate(
	ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
) (middleware.InitializeOutput, middleware.Metadata, error) {
	_, aborting := in.Parameters.(*s3.AbortMultipartUploadInput)
	if !aborting || ctx.Err() == nil {
		return next.HandleInitialize(ctx, in)
	}
	// The wait is short, because the user has pressed Ctrl-C.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 750*time.Millisecond)
	defer cancel()
	return next.HandleInitialize(ctx, in)
}

// openGCS does not use gocloud's URL opener, which prints its warnings on stdout.
func openGCS(ctx context.Context, o *store.Opener, name string, query url.Values) (*blob.Bucket, error) {
	client := gcp.NewAnonymousHTTPClient(gcp.DefaultTransport())
	if query.Get("anonymous") != "true" && os.Getenv("STORAGE_EMULATOR_HOST") == "" {
		found, err := gcp.DefaultCredentials(ctx)
		if err == nil {
			client, err = gcp.NewHTTPClient(gcp.DefaultTransport(), gcp.CredentialsTokenSource(found))
		}
		if err != nil && !o.Anonymous {
			return nil, err
		}
	}
	b, err := gcsblob.OpenBucket(ctx, client, name, nil)
	var inner *storage.Client
	if err == nil && b.As(&inner) {
		// By default the client retries reads for ever, and most writes not at all.
		// GCS takes one write a second to an object, and each pause is a random part of its length.
		inner.SetRetry(storage.WithMaxAttempts(store.Attempts), storage.WithPolicy(storage.RetryAlways),
			storage.WithBackoff(gax.Backoff{Initial: time.Second, Max: 2 * time.Second}))
	}
	return b, err
}

// openAzure takes a connection string at its word; gocloud refuses one for an emulator.
func openAzure(ctx context.Context, u *url.URL) (*blob.Bucket, error) {
	connection := os.Getenv("AZURE_STORAGE_CONNECTION_STRING")
	if connection == "" || u.RawQuery != "" {
		return blob.OpenBucket(ctx, "azblob://"+u.Host+"?"+u.RawQuery)
	}
	client, err := container.NewClientFromConnectionString(connection, u.Host, nil)
	if err != nil {
		return nil, err
	}
	return azureblob.OpenBucket(ctx, client, nil)
}

func (clouds) RevisionOf(attributes *blob.Attributes) string {
	var gcs storage.ObjectAttrs
	if attributes.As(&gcs) {
		return strconv.FormatInt(gcs.Generation, 10)
	}
	return attributes.ETag
}

func (clouds) RevisionRead(r *blob.Reader) string {
	var amazon s3.GetObjectOutput
	var google *storage.Reader
	var azure azureblobs.DownloadStreamResponse
	switch {
	case r.As(&amazon):
		return aws.ToString(amazon.ETag)
	case r.As(&google) && google.Attrs.Generation != 0:
		return strconv.FormatInt(google.Attrs.Generation, 10)
	case r.As(&azure) && azure.ETag != nil:
		return string(*azure.ETag)
	}
	return ""
}

func (clouds) IfMatch(revision string) func(as func(any) bool) error {
	return func(as func(any) bool) error {
		var amazon *transfermanager.UploadObjectInput
		var google **storage.ObjectHandle
		var azure *azblob.UploadStreamOptions
		switch {
		case as(&amazon):
			amazon.IfMatch = &revision
		case as(&google):
			generation, err := strconv.ParseInt(revision, 10, 64)
			*google = (*google).If(storage.Conditions{GenerationMatch: generation})
			return err
		case as(&azure):
			azure.AccessConditions = &azblob.AccessConditions{
				ModifiedAccessConditions: &azureblobs.ModifiedAccessConditions{IfMatch: new(azcore.ETag(revision))},
			}
		default:
			return errors.New("this kind of bucket has no conditional write")
		}
		return nil
	}
}

// StatusOf does not use gocloud's own codes, because they call a 403 from GCS, an unknown Azure
// host and a missing bucket all "not found".
func (clouds) StatusOf(err error) (status int, cause string) {
	var amazon interface{ HTTPStatusCode() int }
	if azure, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return azure.StatusCode, azure.ErrorCode
	}
	if google, ok := errors.AsType[*googleapi.Error](err); ok {
		return google.Code, google.Message
	}
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		return 404, "NoSuchBucket"
	case errors.Is(err, storage.ErrObjectNotExist):
		return 404, ""
	case errors.As(err, &amazon) && amazon.HTTPStatusCode() != 0:
		var api interface{ ErrorCode() string }
		if errors.As(err, &api) {
			cause = api.ErrorCode()
		}
		return amazon.HTTPStatusCode(), cause
	}
	return 0, ""
}
