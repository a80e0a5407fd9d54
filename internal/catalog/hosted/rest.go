package hosted

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store/clouds/awsaccount"
)

// restCatalog is a server of Iceberg's REST protocol, which chooses locations and writes metadata itself.
type restCatalog struct{ *service }

func init() { tables.RegisterService("rest", openREST) }

func openREST(
	ctx context.Context, _, _ string, properties map[string]string, openStore tables.OpenStore,
) (_ tables.Catalog, err error) {
	s := &service{kind: "rest", uri: tables.PublicURI(properties["uri"]), openStore: openStore}
	s.dialect = restCatalog{s}
	s.client, err = newRESTClient(ctx, properties)
	if err != nil {
		return nil, s.wrap(err)
	}
	return s, nil
}

func (restCatalog) identifier(id backend.CollectionID) table.Identifier { return tables.Identifier(id) }

func (s restCatalog) below(ctx context.Context, namespace table.Identifier) ([]table.Identifier, error) {
	found, err := s.client.ListNamespaces(ctx, namespace)
	// A server without nested namespaces may answer with the top level again.
	return slices.DeleteFunc(found, func(n table.Identifier) bool { return len(n) <= len(namespace) }), err
}

func (s restCatalog) Commit(
	ctx context.Context, base *tables.Table, _ string, updates []table.Update,
) (*tables.Table, error) {
	// A table that another tool wrote has not been through Draft. One snapshot and
	// no tag is also all that a catalog without history would show of it.
	if len(base.Metadata.Snapshots()) == 1 && len(maps.Collect(base.Metadata.Refs())) == 1 {
		check := func(probe *tables.Table) error { return s.checkKeepsHistory(ctx, probe) }
		if err := s.withProbe(ctx, anywhere, check); err != nil {
			return nil, err
		}
	}
	e, err := effectOf(updates)
	if err != nil {
		return nil, err
	}
	// The table is read again for its marks. They stand for base only if nothing has changed since.
	stored, err := s.client.LoadTable(ctx, s.identifier(base.ID))
	if err != nil {
		return nil, s.wrap(err)
	}
	revision := Revision(stored.Metadata())
	if stored.MetadataLocation() != base.MetadataLocation && revision != Revision(base.Metadata) {
		return nil, tables.ErrRace
	}
	requirements, marked := e.swap(base, marksOf(stored.Metadata()), updates)
	sending := context.WithValue(ctx, baseKey{}, revision)
	metadata, at, failure := s.client.CommitTable(sending, s.identifier(base.ID), requirements, marked)
	if failure == nil {
		return s.table(ctx, base.ID, metadata, at)
	}
	t, err := s.settle(ctx, base, updates, failure)
	if isRefusal(failure) && err != nil && !errors.Is(err, tables.ErrRace) && slices.ContainsFunc(updates, setsLocation) {
		return nil, fault.Errorf(tables.ErrFixedLocation, "%w", err)
	}
	return t, err
}

func setsLocation(update table.Update) bool { return update.Action() == table.UpdateSetLocation }

// timeoutProperty has the name that Iceberg's Java client gives it.
const timeoutProperty = "rest.client.socket-timeout-ms"

// newRESTClient makes a client from Iceberg properties. iceberg-go's own loader does not serve, because it
// takes neither a transport nor an AWS profile.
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
