package source

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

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

// loginOf returns the user and the password in an address, or else those in the environment.
func (s *Source) loginOf(given *url.URL) (user, password string) {
	password, isTyped := given.User.Password()
	login := s.variable("login", given.Hostname())
	if login != "" && !isTyped {
		user, password, _ = strings.Cut(login, ":")
		return user, password
	}
	return given.User.Username(), password
}

// warnOfSecrets tells a user who has typed a password, or any of some other secrets, that they are not kept.
func (s *Source) warnOfSecrets(given *url.URL, others bool) {
	_, hasPassword := given.User.Password()
	if hasPassword || others {
		s.env.Warn("the secret in the address is used now, and is not remembered; for 'refresh', set " +
			"PORTOLAN_TOKEN_<HOST>, PORTOLAN_LOGIN_<HOST> or PORTOLAN_QUERY_<HOST>")
	}
}

// takeCredentials leaves the source an address without secrets. It returns those and the environment's.
func (s *Source) takeCredentials(given *url.URL) (c web.Credentials, err error) {
	var typed []string
	s.address, typed = web.WithoutSecrets(given)
	s.warnOfSecrets(given, typed != nil)
	user, password := s.loginOf(given)
	c.Header = s.headerOf(user, password, s.variable("token", given.Hostname()))
	c.Query, err = s.queryOf(typed, s.variable("query", given.Hostname()), c.Header.Get("Authorization") != "")
	return c, err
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
		names = append(names, web.NameOf(pair))
		s.secrets = append(s.secrets, value, plain)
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

// takeLogin is takeCredentials for a database. It returns the address with the login, and leaves the source's
// own with all but its passwords.
func (s *Source) takeLogin(given *url.URL) *url.URL {
	user, password := s.loginOf(given)
	inQuery, ofKey := web.Param(given, "password"), web.Param(given, "sslpassword")
	s.secrets = []string{password, inQuery, ofKey}
	s.warnOfSecrets(given, inQuery != "" || ofKey != "")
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
