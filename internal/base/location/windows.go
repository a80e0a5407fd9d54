package location

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// onWindows is a variable so that tests on any system reach both sets of rules.
var onWindows = runtime.GOOS == "windows"

// device matches what Windows 10 takes for a device, in any folder and with any extension.
var device = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)`)

// WindowsProblem says why Windows cannot hold a relative path, or returns "".
func WindowsProblem(name string) string {
	if at := strings.IndexAny(name, `<>:"|?*`); at >= 0 {
		return fmt.Sprintf("it contains %q", name[at])
	}
	for part := range strings.SplitSeq(name, "/") {
		if strings.HasSuffix(part, ".") || strings.HasSuffix(part, " ") {
			return "a part of it ends in a dot or a space"
		}
		if found := device.FindStringSubmatch(part); found != nil {
			return fmt.Sprintf("%q is the name of a device", found[1])
		}
	}
	return ""
}

// CheckNames refuses the first relative path that this system cannot hold. Windows would
// write it to a device, to another file's hidden stream, or under another name.
func CheckNames(names ...string) error {
	if !onWindows {
		return nil
	}
	for _, name := range names {
		if problem := WindowsProblem(name); problem != "" {
			return fault.Errorf(backend.ErrUnsupported,
				"%.200q cannot name a file on Windows: %s; have it published under another name, or use WSL", name, problem)
		}
	}
	return nil
}

// Fold gives one spelling to local paths that this system is sure to take for the same.
func Fold(path string) string {
	if onWindows {
		return strings.ToLower(path)
	}
	return path
}
