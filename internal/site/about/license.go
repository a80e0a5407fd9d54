package about

import (
	"fmt"
	"strings"

	"github.com/github/go-spdx/v2/spdxexp/spdxlicenses"

	"portolan/internal/base/layout"
)

// canonicalLicense returns an SPDX identifier as the list spells it. It lets through
// one that only looks like an identifier, because the list grows.
func canonicalLicense(license string) (string, error) {
	listed, spelling := isSPDX(license)
	if listed {
		return spelling, nil
	}
	if strings.Trim(strings.ToLower(license), "abcdefghijklmnopqrstuvwxyz0123456789.+-_") != "" {
		return "", errLicense(license)
	}
	return license, nil
}

func isSPDX(license string) (listed bool, spelling string) {
	if license == "" || strings.EqualFold(license, "other") {
		return true, strings.ToLower(license)
	}
	listed, spelling = spdxlicenses.IsActiveLicense(license)
	if listed {
		return listed, spelling
	}
	return spdxlicenses.IsDeprecatedLicense(license)
}

func errLicense(license string) error {
	return fmt.Errorf("the license %q is not an SPDX identifier; "+
		"write one such as CC-BY-4.0, or \"other\" with a license_url in %s", license, layout.Metadata)
}
