package workdir

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file recognises credentials, by the name of a file and by its content.

var (
	// credentialFile matches the whole names that programs give to files of credentials.
	credentialFile = regexp.MustCompile(`^(id_(rsa|dsa|ecdsa|ed25519)\w*|qgis-auth.*\.db|pg_service\.conf|rclone\.conf|` +
		`(credentials|access_tokens)\.db|(cwallet|ewallet)\.\w+|.*(accesskeys|credentials|rootkey)\.csv|` +
		`(.*\.)?env\.(local|dev|development|test|staging|prod|production|example|sample))$`)
	// credentialStem matches what people call a file of settings that holds credentials.
	credentialStem = regexp.MustCompile(`(^|[._ -])(env|dotenv|credentials?|creds|secrets?|tokens?|passwords?|passwd|` +
		`htpasswd|pgpass|netrc|s3cfg|kubeconfig|(api|access|private|secret)[_-]?keys?|service[_-]?account([_-]?key)?)$|` +
		`^client_secret`)
)

// hasCredentialName reports whether a file is named as one that holds credentials.
func hasCredentialName(name string) bool {
	name = strings.ToLower(name)
	extension := filepath.Ext(name)
	if credentialExtensions[extension] || credentialFile.MatchString(name) {
		return true
	}
	isSettings := extension == "" || settingsExtensions[extension]
	return isSettings && credentialStem.MatchString(strings.TrimSuffix(name, extension))
}

// sign is a pattern of lower-case text that shows a credential. A pattern is slow, so it
// is tried only on the lines that have one of its hints.
type sign struct {
	hints   []string
	pattern *regexp.Regexp
}

func newSign(pattern string, hints ...string) sign { return sign{hints, regexp.MustCompile(pattern)} }

func (s sign) isIn(text []byte) bool {
	for _, hint := range s.hints {
		if !bytes.Contains(text, []byte(hint)) {
			continue
		}
		for line := range bytes.Lines(text) {
			if bytes.Contains(line, []byte(hint)) && s.pattern.Match(line) {
				return true
			}
		}
	}
	return false
}

// secretKey matches the name of a setting whose value is a secret.
const secretKey = `[\w.-]*(password|passwd|secret|(secret|access|api|account|private)[_.-]?key|` +
	`(access|refresh|auth|api|sas|session)[_.-]?token)`

var secretKeyHints = []string{"passw", "secret", "key", "token"}

// certainSigns show a credential in any kind of file.
var certainSigns = []sign{
	newSign(`-----begin [a-z ]*private key`, "private key"),
	newSign(`^(putty-user-key-file-|age-secret-key-1)`, "putty-user", "age-secret"),
	newSign(`access key id,secret access key`, "secret access key"),
	newSign(`\b(gh[pos]_\w{30}|github_pat_\w{30}|xox[bp]-\d{8}|sk\.eyj\w{30})`,
		"ghp_", "gho_", "ghs_", "_pat_", "xox", "sk.eyj"),
}

// settingSigns show a credential in a file of settings.
var settingSigns = []sign{
	// These are a line of an environment, INI, TOML or YAML file, and a member of a JSON object.
	newSign(`^\W*(export |set )?(`+secretKey+`|\w+_token)[ \t]*[=:][ \t]*["']?[^\s"'{\[<$]`, secretKeyHints...),
	newSign(`"`+secretKey+`"\s*:\s*"[^"]`, secretKeyHints...),
	// These are connection strings, as a QGIS project or a VRT file may have them.
	newSign(`\b(password|pwd|accountkey|sharedaccesssignature)=["']?[^\s"'&;<$]`, "password=", "pwd=", "key=", "ture="),
	newSign(`\w://[^\s/:@"]+:[^\s/@"]+@\w`, "@"),
	// These are lines of a netrc, of a pgpass, and of the file of tokens that "portolan serve" reads.
	newSign(`\bmachine \S+ login \S+ password \S|^\s+password \S+\s*$`, "password "),
	newSign(`^[\w.*-]+:(\d432|543\d|\*):[^\s:]+:[^\s:]+:\S`, "432:", ":543", ":*:"),
	newSign(`^(read|write) [\w+/=-]{16,}(\s+\w+=\S+)*\s*$`, "read ", "write "),
}

// whyPrivateContent looks for a script's first line, and for credentials.
func whyPrivateContent(content []byte, extension string) Reason {
	if bytes.HasPrefix(content, []byte("#!/")) || bytes.HasPrefix(content, []byte("#! /")) {
		return Script
	}
	text := lowerASCII(content)
	isInText := func(s sign) bool { return s.isIn(text) }
	if slices.ContainsFunc(certainSigns, isInText) {
		return Credentials
	}
	isGeoJSON := bytes.Contains(text, []byte(`"geometry"`)) && bytes.Contains(text, []byte(`"feature"`))
	if !isGeoJSON && !tableAndProseExtensions[extension] && slices.ContainsFunc(settingSigns, isInText) {
		return Credentials
	}
	return ""
}

// lowerASCII overwrites content with its lower case. It drops zero bytes, so that the
// ASCII in a UTF-16 file can be searched too.
func lowerASCII(content []byte) []byte {
	text := content[:0]
	for _, c := range content {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != 0 {
			text = append(text, c)
		}
	}
	return text
}
