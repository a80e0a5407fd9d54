package web

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// secretName matches the names of the parameters that log in or sign a request.
var secretName = regexp.MustCompile(
	`(?i)passw|pwd|secret|token|credential|signature|key|auth|session|jwt|^x-amz-|^x-goog-|^sig$|^code$|^user`)

// WithoutSecrets returns an address without its login and the parameters that look like secrets,
// and those parameters. The others keep their order and their spelling.
func WithoutSecrets(u *url.URL) (plain *url.URL, secrets []string) {
	plain = new(*u)
	plain.User, plain.Fragment = nil, ""
	var kept []string
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if secretName.MatchString(NameOf(pair)) {
			secrets = append(secrets, pair)
		} else if pair != "" {
			kept = append(kept, pair)
		}
	}
	plain.RawQuery = strings.Join(kept, "&")
	return plain, secrets
}

// NameOf returns the name in a parameter.
func NameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	unescaped, err := url.QueryUnescape(name)
	if err != nil {
		return name
	}
	return unescaped
}

// Param returns the value of a parameter, whose name may be in any case.
func Param(u *url.URL, name string) string {
	for key, values := range u.Query() {
		if strings.EqualFold(key, name) {
			return values[0]
		}
	}
	return ""
}

// With returns an address with other parameters, given as name, value, name, value. A name replaces
// itself in any case, and an empty value removes it.
func With(u *url.URL, pairs ...string) *url.URL {
	kept := strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' })
	for pair := range slices.Chunk(pairs, 2) {
		kept = slices.DeleteFunc(kept, func(old string) bool { return strings.EqualFold(NameOf(old), pair[0]) })
		if pair[1] != "" { // Not every server takes a plus for a space.
			kept = append(kept, pair[0]+"="+strings.ReplaceAll(url.QueryEscape(pair[1]), "+", "%20"))
		}
	}
	changed := *u
	changed.RawQuery = strings.Join(kept, "&")
	return &changed
}

// At returns an address with another path.
func At(u *url.URL, path string) *url.URL {
	changed := *u
	changed.Path, changed.RawPath = path, ""
	return &changed
}

var privateName = regexp.MustCompile(
	`^[^.]*$|\.(localhost|local|localdomain|internal|intranet|intra|private|corp|home|lan|svc|arpa|test|[0-9]+)$`)

// IsPrivate reports whether a host's name or number shows that it is not on the internet.
func IsPrivate(host string) bool {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return privateName.MatchString(strings.TrimSuffix(strings.ToLower(host), "."))
	}
	ip = ip.Unmap()
	return !ip.IsGlobalUnicast() || ip.IsPrivate() || carrierRange.Contains(ip)
}

// carrierRange is also that of VPNs and of some clouds' own services.
var carrierRange = netip.MustParsePrefix("100.64.0.0/10")
