package hosted

import (
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/glue"
	"github.com/apache/iceberg-go/catalog/rest"
	_ "github.com/apache/iceberg-go/io/gocloud/s3" // Glue's client writes metadata to S3 itself.
	"github.com/aws/aws-sdk-go-v2/aws"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store/clouds/awsaccount"
)

// This file makes the clients of REST and Glue from Iceberg properties. iceberg-go's own
// loader does not serve, because it takes neither a transport nor an AWS profile.

// timeoutProperty has the name that Iceberg's Java client gives it.
const timeoutProperty = "rest.client.socket-timeout-ms"

func newRESTClient(ctx context.Context, given iceberg.Properties) (*rest.Catalog, error) {
	properties := maps.Clone(given)
	properties["header."+ColleagueHeader] = "true"
	// Without this, a server may leave out the snapshots of old versions.
	properties["snapshot-loading-mode"] = "all"
	milliseconds, err := strconv.Atoi(properties.Get(timeoutProperty, "60000"))
	if err != nil || milliseconds <= 0 {
		return nil, fault.Errorf(backend.ErrInvalid, "iceberg.%s must be a number of milliseconds", timeoutProperty)
	}
	newTransport := func(settings *tls.Config) (http.RoundTripper, func()) {
		inner := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings}
		return patientTransport{inner, time.Duration(milliseconds) * time.Millisecond}, inner.CloseIdleConnections
	}
	options, err := signInOptions(ctx, properties)
	if err != nil {
		return nil, err
	}
	options = append(options,
		rest.WithAdditionalProps(properties),
		rest.WithWarehouseLocation(properties["warehouse"]),
		rest.WithTransportFactory(newTransport))
	return rest.NewCatalog(ctx, tables.Name, properties["uri"], options...)
}

// signInOptions returns what the first request needs. The client reads the other
// properties after that request, together with the server's.
func signInOptions(ctx context.Context, properties iceberg.Properties) ([]rest.Option, error) {
	options := []rest.Option{
		rest.WithOAuthToken(properties["token"]),
		rest.WithCredential(properties["credential"]),
		rest.WithScope(properties["scope"]),
		rest.WithAudience(properties["audience"]),
		rest.WithResource(properties["resource"]),
	}
	if strings.EqualFold(properties["rest.tls.skip-verify"], "true") {
		trusting := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // The user has asked for it.
		options = append(options, rest.WithTLSConfig(trusting))
	}
	if text := cmp.Or(properties["oauth2-server-uri"], properties["rest.authorization-url"]); text != "" {
		server, err := url.Parse(text)
		if err != nil {
			return nil, fault.Errorf(backend.ErrInvalid, "iceberg.oauth2-server-uri is not a URL; correct it")
		}
		options = append(options, rest.WithAuthURI(server))
	}
	if !strings.EqualFold(properties["rest.sigv4-enabled"], "true") {
		return options, nil
	}
	account, err := awsaccount.Of(ctx, properties, "rest")
	if err != nil {
		return nil, err
	}
	signing := rest.WithSigV4RegionSvc(properties["rest.signing-region"], properties["rest.signing-name"])
	return append(options, signing, rest.WithAwsConfig(account)), nil
}

func newGlueClient(ctx context.Context, properties iceberg.Properties) (*glue.Catalog, error) {
	account, err := awsaccount.Of(ctx, properties, "glue")
	if err != nil {
		return nil, err
	}
	if endpoint := properties[glue.Endpoint]; endpoint != "" {
		account.BaseEndpoint = &endpoint
	}
	account.RetryMaxAttempts = properties.GetInt(glue.MaxRetries, account.RetryMaxAttempts)
	account.RetryMode = cmp.Or(aws.RetryMode(properties[glue.RetryMode]), account.RetryMode)
	return glue.NewCatalog(glue.WithAwsConfig(account), glue.WithAwsProperties(glue.AwsProperties(properties)))
}
