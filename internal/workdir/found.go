package workdir

import (
	"path/filepath"
	"strings"

	"portolan/internal/config"
)

// Found returns the names of those assets whose files no argument names by itself. They were found in a
// folder, so the user may not have meant each of them.
func (c Chooser) Found(assets map[string]string, args []string) (names []string) {
	named := map[string]bool{}
	for _, arg := range args {
		_, afterName, _ := strings.Cut(arg, "=")
		for _, path := range []string{arg, afterName, filepath.Join(c.Root, arg)} {
			resolved, err := config.Resolve(path)
			if err == nil {
				named[resolved] = true
			}
		}
	}
	for name, path := range assets {
		resolved, err := config.Resolve(path)
		if err == nil && !named[resolved] {
			names = append(names, name)
		}
	}
	return names
}
