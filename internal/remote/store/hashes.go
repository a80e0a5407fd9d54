package store

import (
	"context"
	"io/fs"
	"os"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"portolan/internal/base/digest"
)

// An upload looks at the revision of versions.json before each file that it writes. Both can be as many as
// the assets, so the hash of a large document is remembered for as long as the file is plainly the same.

// hashed is what is known of a large document.
type hashed struct {
	info fs.FileInfo
	seen time.Time // This is when the file was first seen as it is.
	sum  string    // It is empty until the file has stood for longer than one tick of its clock.
}

var hashes, _ = lru.New[string, hashed](16) // Only a size below 1 fails.

// hashOf returns the hash of the file that info describes.
func hashOf(ctx context.Context, path string, info fs.FileInfo) (string, error) {
	const leastBytes = 32 << 10
	if info.Size() < leastBytes {
		return digest.File(ctx, path)
	}
	known, found := hashes.Get(path)
	if !found || !isSame(known.info, info) {
		known = hashed{info: info, seen: time.Now()}
	}
	if known.sum != "" {
		return known.sum, nil
	}
	// Whoever writes from now on gives the file another time.
	settled := time.Since(known.seen) > tickOf(info)
	sum, err := digest.File(ctx, path)
	if settled && err == nil {
		known.sum = sum
	}
	hashes.Add(path, known)
	return sum, err
}

func isSame(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// tickOf returns a time in which a file system's clock surely moves. Some count only whole or even seconds.
func tickOf(info fs.FileInfo) time.Duration {
	if info.ModTime().Nanosecond() == 0 {
		return 3 * time.Second
	}
	return 50 * time.Millisecond
}
