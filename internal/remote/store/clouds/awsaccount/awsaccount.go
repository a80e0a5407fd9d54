// Package awsaccount finds the region and the credentials for one of Amazon's services.
package awsaccount

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Of reads Iceberg properties for a service: "glue", "rest", "dynamodb" or "s3". As in
// PyIceberg, "glue.region" comes before "client.region". The warehouse's profile serves
// for a catalog that has none of its own.
func Of(ctx context.Context, properties map[string]string, service string) (aws.Config, error) {
	get := func(name string) string { return cmp.Or(properties[service+"."+name], properties["client."+name]) }
	options := []func(*config.LoadOptions) error{
		config.WithRegion(get("region")),
		config.WithSharedConfigProfile(cmp.Or(get("profile-name"), properties["s3.profile-name"])),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(time.Minute)),
	}
	key := get("access-key-id")
	if key != "" {
		static := credentials.NewStaticCredentialsProvider(key, get("secret-access-key"), get("session-token"))
		options = append(options, config.WithCredentialsProvider(static))
	}
	return config.LoadDefaultConfig(ctx, options...)
}
