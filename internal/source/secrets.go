package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/base/secret"
	"portolan/internal/source/web"
)

// variable returns a credential for the source's host. No two hosts share a variable: a dot is spelt as one
// underscore and a hyphen as two, and a name in which that would be ambiguous has none.
func (s *Source) variable(kind, host string) string {
	if host == "" || strings.Contains(host, "_") || ambiguousHost.MatchString(host) {
		return ""
	}
	return s.env.Setting(kind + "_" + strings.NewReplacer(".", "_", ":", "_", "-", "__").Replace(host))
}

var ambiguousHost = regexp.MustCompile(`\.\.|\.-|-\.`)

// takeCredentials sets the address to one without secrets, and gathers those and the environment's. For a
// database, it returns the address with them.
func (s *Source) takeCredentials(given *url.URL) (c web.Credentials, database *url.URL) {
	host := given.Hostname()
	s.address, c.Query = web.WithoutSecrets(given)
	typed := len(c.Query) > 0
	if query := s.variable("query", host); query != "" && !typed {
		c.Query = strings.Split(query, "&")
	}
	for _, pair := range c.Query {
		_, value, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(value)
		s.secrets = append(s.secrets, value, plain)
	}

	user := given.User.Username()
	password, hasPassword := given.User.Password()
	if login := s.variable("login", host); login != "" && !hasPassword {
		user, password, _ = strings.Cut(login, ":")
	}
	basic := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	token := s.variable("token", host)
	s.secrets = append(s.secrets, cmp.Or(password, user), basic, token)

	c.Header = http.Header{}
	if token != "" {
		c.Header.Set("Authorization", "Bearer "+token)
	}
	if token != "" && s.Kind == ArcGIS {
		c.Header.Set("X-Esri-Authorization", "Bearer "+token)
	}
	if user != "" {
		c.Header.Set("Authorization", "Basic "+basic)
	}
	if s.Kind == PostGIS {
		database = s.withLogin(given, user, password)
		typed = web.Param(given, "password")+web.Param(given, "sslpassword") != ""
	}
	s.Address = s.address.String()
	if typed || hasPassword {
		s.env.Warn("the secret in the address is used now, and is not remembered; for 'refresh', set " +
			"PORTOLAN_TOKEN_<HOST>, PORTOLAN_LOGIN_<HOST> or PORTOLAN_QUERY_<HOST>")
	}
	return c, database
}

// withLogin returns a database's address with a login, and leaves the source's own with all but its passwords.
func (s *Source) withLogin(given *url.URL, user, password string) *url.URL {
	s.address = web.With(given, "password", "", "sslpassword", "")
	s.address.User = nil
	if given.User.Username() != "" {
		s.address.User = url.User(given.User.Username())
	}
	database := new(*given)
	if password != "" {
		database.User = url.UserPassword(user, password)
	}
	return database
}

// isPrivate reports whether the address must stay in this catalog.
func (s *Source) isPrivate() bool { return s.Private || s.client.Private() || !canBePublic(s.address) }

// hide takes the secrets out of a text, and the host if that is private.
func (s *Source) hide(text string) string {
	secrets := slices.DeleteFunc(slices.Clone(s.secrets), func(value string) bool { return len(value) < 4 })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, value := range secrets {
		text = strings.NewReplacer(value, "***", url.QueryEscape(value), "***").Replace(text)
	}
	if s.isPrivate() && s.address.Hostname() != "" {
		host := regexp.MustCompile(`(?i)(\w+://\S*)?\b` + regexp.QuoteMeta(s.address.Hostname()) + `\b([:/]\S+)?`)
		text = host.ReplaceAllString(text, "***")
	}
	return text
}

// anyAddress matches what a server's message may tell of itself, or of the servers behind it.
var anyAddress = regexp.MustCompile(`\w+://[^\s"')]*[^\s"'):;]|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?|(?i)\b(host|dbname)=\S+`)

func (s *Source) censor(text string) string {
	return anyAddress.ReplaceAllString(secret.Mask(s.hide(text)), "***")
}

func (s *Source) notef(format string, args ...any) {
	s.env.Warn("the source" + strings.TrimSuffix(" of "+s.Name, " of ") + ": " + s.hide(fmt.Sprintf(format, args...)))
}

// explain returns an error that is fit to be shown.
func (s *Source) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return censored{cause: err, text: s.censor(err.Error())}
}

type censored struct {
	cause error
	text  string
}

func (c censored) Error() string { return c.text }

// Is keeps the cause's families. There is no Unwrap, so that its text cannot come out again.
func (c censored) Is(family error) bool { return errors.Is(c.cause, family) }
