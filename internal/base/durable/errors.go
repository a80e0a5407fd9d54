package durable

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"portolan/internal/base/retry"
)

// IsFull reports whether an error is that of a full disk, or a quota that is used up.
func IsFull(err error) bool { return isAny(err, fullErrors) }

// IsReadOnly reports whether an error is that of a disk that cannot be written.
func IsReadOnly(err error) bool { return isAny(err, readOnlyErrors) }

// IsInUse reports whether an error may come from a file that another program has open.
// Only Windows has such errors.
func IsInUse(err error) bool { return isAny(err, inUseErrors) }

// IsFolder reports whether an error comes from taking a folder for a file.
func IsFolder(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	if ok && failed.Op == "read" { // Windows has no code for it.
		return isDir(failed.Path)
	}
	return errors.Is(err, syscall.EISDIR)
}

// IsNotFolder reports whether an error comes from taking a file for a folder. Windows
// has one code for that and for a missing folder.
func IsNotFolder(err error) bool {
	return errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, fs.ErrNotExist)
}

func isAny(err error, codes []error) bool {
	return slices.ContainsFunc(codes, func(code error) bool { return errors.Is(err, code) })
}

// patiently tries a change again for about two seconds while its file is in use, as by a
// virus scanner, an indexer or a reader in another process.
func patiently(change func() error) error {
	policy := retry.Policy{Tries: 12, FirstPause: time.Millisecond, LongestPause: time.Second, Retryable: IsInUse}
	return retry.Do(context.Background(), policy, change)
}
