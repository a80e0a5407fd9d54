package mirror

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
)

// An engine that has only the table's folder reads a number N in version-hint.text, and then
// vN.metadata.json. Iceberg's Java client goes on to N+1 for as long as there is such a file.
//
// So the numbers have no gaps, and a file is written only once versions.json has made its content
// the remote's. Each has what engines read of the metadata that versions.json names. Caches are never
// told to keep one, because the winner of a race may write over the loser's.

const (
	hintKey   = layout.IcebergDir + "/metadata/version-hint.text"
	hintedKey = layout.IcebergDir + "/metadata/v%d" + metadataSuffix

	hintedSource = "hinted "
)

func isHinted(source string) bool { return strings.HasPrefix(source, hintedSource) }

// hintedNumber returns the N of a key that ends in vN.metadata.json, or zero.
func hintedNumber(key string) int {
	before, after, _ := strings.Cut(hintedKey, "%d")
	digits := strings.TrimSuffix(strings.TrimPrefix(key, before), after)
	number, err := strconv.Atoi(digits)
	if err != nil || digits == key {
		return 0
	}
	return number
}

// hintedSince starts the tracker's source of the copies that were made since the last purge.
func (u *upload) hintedSince() string {
	return fmt.Sprintf("%safter %d purges from ", hintedSource, u.purges())
}

// claimHint returns the number of a metadata file's copy. If that is still to be written, it lists
// it in the tracker, so that it is known to be Portolan's even if the upload is cut short.
func (u *upload) claimHint(metadataKey string) int {
	highest := 0
	for key := range u.tracker.Present {
		highest = max(highest, hintedNumber(key))
	}
	if u.tracker.Source(fmt.Sprintf(hintedKey, highest)) == u.hintedSince()+metadataKey {
		return highest
	}
	u.tracker.Claim(fmt.Sprintf(hintedKey, highest+1), u.hintedSince(), -1)
	return highest + 1
}

// putHint lets engines find the current metadata from the table's folder alone.
func (u *upload) putHint(ctx context.Context, t *placedTable) error {
	metadata := func() ([]byte, error) { return t.forEngines, nil }
	err := u.tracker.Put(ctx, fmt.Sprintf(hintedKey, t.hint), u.hintedSince()+t.metadataKey, false, metadata)
	if err != nil {
		return err
	}
	return store.WriteIfChanged(ctx, u.folder, hintKey, []byte(strconv.Itoa(t.hint)))
}

// sweepHinted keeps a few older copies for readers who are under way, unless they may tell of
// a version that has since been purged.
func (u *upload) sweepHinted(ctx context.Context, t *placedTable) error {
	return u.tracker.Sweep(ctx, func(key, source string) bool {
		age := t.hint - hintedNumber(key)
		beforePurge := !strings.HasPrefix(source, u.hintedSince())
		return isHinted(source) && age > 0 && (age > oldMetadataFiles || beforePurge)
	})
}
