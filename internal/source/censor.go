package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/base/secret"
)

// This file keeps secrets and private addresses out of messages.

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
		scheme := `\w+://\S*`
		if strings.Contains(s.address.Hostname(), ".") {
			scheme = "(" + scheme + ")?"
		}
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
	subject := "the source"
	if s.Name != "" {
		subject += " of " + s.Name
	}
	s.env.Warn(subject + ": " + s.hide(fmt.Sprintf(format, args...)))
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
