package durable

import (
	"os"

	"golang.org/x/sys/unix"
)

// StartWriteback asks the system to start writing a range of f to disk, so that
// a later Sync has little left to wait for. It promises nothing.
func StartWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
