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
	"portolan/internal/source/service"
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

// takeCredentials leaves the source an address without secrets, and gathers those and the environment's. For
// a database, it returns the address with them.
func (s *Source) takeCredentials(given *url.URL) (c web.Credentials, database *url.URL, err error) {
	host := given.Hostname()
	user := given.User.Username()
	password, hasPassword := given.User.Password()
	if login := s.variable("login", host); login != "" && !hasPassword {
		user, password, _ = strings.Cut(login, ":")
	}
	if s.Kind == PostGIS {
		s.secrets = []string{password, web.Param(given, "password"), web.Param(given, "sslpassword")}
		database = s.withLogin(given, user, password)
		hasPassword = hasPassword || s.secrets[1]+s.secrets[2] != ""
	} else {
		s.address, c.Query = web.WithoutSecrets(given)
		c.Header = s.headerOf(user, password, s.variable("token", host))
		hasPassword = hasPassword || c.Query != nil
		c.Query, err = s.queryOf(c.Query, s.variable("query", host), c.Header.Get("Authorization") != "")
	}
	s.Address = s.address.String()
	if hasPassword {
		s.env.Warn("the secret in the address is used now, and is not remembered; for 'refresh', set " +
			"PORTOLAN_TOKEN_<HOST>, PORTOLAN_LOGIN_<HOST> or PORTOLAN_QUERY_<HOST>")
	}
	return c, database, err
}

func (s *Source) headerOf(user, password, token string) http.Header {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if token != "" && s.Kind == ArcGIS {
		header.Set("X-Esri-Authorization", "Bearer "+token)
	}
	if user != "" {
		basic := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		header.Set("Authorization", "Basic "+basic)
		s.secrets = append(s.secrets, cmp.Or(password, user), basic)
	}
	s.secrets = append(s.secrets, token)
	return header
}

// queryOf returns the secret parameters: those that were typed, or else the variable's. One that only looked like
// a secret may choose the data, so a source is never fetched without those that it was named with.
func (s *Source) queryOf(pairs []string, variable string, logsIn bool) ([]string, error) {
	isTyped := pairs != nil
	if !isTyped && variable != "" {
		pairs = strings.Split(variable, "&")
	}
	var names []string
	for _, pair := range pairs {
		_, value, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(value)
		names, s.secrets = append(names, web.NameOf(pair)), append(s.secrets, value, plain)
	}
	if isTyped {
		s.Lacks = strings.Join(names, "&")
	}
	for name := range strings.SplitSeq(s.Lacks, "&") {
		isLogin := logsIn && (name == "token" || name == "access_token")
		if name != "" && !isLogin && !slices.Contains(names, name) {
			return nil, service.Invalidf("its address had the parameter %.40q, which was not remembered because it may "+
				"be a secret; put it and its value in PORTOLAN_QUERY_<HOST>", name)
		}
	}
	return pairs, nil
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
		// A name such as "gis" is also a word, so it is hidden only in an address.
		scheme := map[bool]string{false: `\w+://\S*`, true: `(\w+://\S*)?`}[strings.Contains(s.address.Hostname(), ".")]
		text = regexp.MustCompile(scheme+s.hostPattern()).ReplaceAllString(text, "***")
	}
	return text
}

func (s *Source) hostPattern() string {
	return `(?i)\b` + regexp.QuoteMeta(s.address.Hostname()) + `\b([:/]\S+)?`
}

// anyAddress matches what a server's message may tell of itself, or of the servers behind it.
var anyAddress = regexp.MustCompile(`\w+://[^\s"')]*[^\s"'):;]|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?|(?i)\b(host|dbname)=\S+`)

func (s *Source) censor(text string) string {
	text = anyAddress.ReplaceAllString(secret.Mask(s.hide(text)), "***")
	if s.Kind == PostGIS || !s.isPrivate() { // A database's errors have no host, though a word of theirs may match it.
		return text
	}
	return regexp.MustCompile(s.hostPattern()).ReplaceAllString(text, "***")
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
