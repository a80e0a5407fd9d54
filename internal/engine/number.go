package engine

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"portolan/backend"
)

// nextNumber returns the number of the version that follows after. Off the default
// branch, that is a pre-release of the number that it would have there.
func (h *head) nextNumber(after string, breaks []string, opts backend.PublishOptions) (string, error) {
	if h.shared == nil {
		return backend.NextNumber(after, h.ledger.Numbers(), breaks, opts)
	}
	issued := append(h.shared.Issued.Numbers(), h.ledger.Numbers()...)
	number, err := backend.NextNumber(after, issued, breaks, opts)
	if err != nil || h.shared.Branch == "" {
		return number, err
	}
	label, count := labelOf(h.shared.Branch), 0
	for _, other := range issued {
		_, prerelease, _ := strings.Cut(other, "-")
		if counter, ours := strings.CutPrefix(prerelease, label+"."); ours {
			n, _ := strconv.Atoi(counter)
			count = max(count, n)
		}
	}
	number, _, _ = strings.Cut(number, "-")
	return fmt.Sprintf("%s-%s.%d", number, label, count+1), nil
}

var illegalInLabel = regexp.MustCompile(`[^0-9A-Za-z-]`)

// labelOf may give two branches one label. They then share its counter.
func labelOf(branch string) string {
	const longest = 48
	return illegalInLabel.ReplaceAllString(branch[:min(len(branch), longest)], "-")
}
