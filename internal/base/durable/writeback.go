package durable

import "os"

// Writeback syncs a file while it is being written, so that the last Sync has little left
// to wait for. Only asking the system to start writing would leave it in the disk's cache.
type Writeback struct {
	File *os.File

	started int64      // The file had this size at the last sync.
	running chan error // This is nil if no sync is running.
	err     error
}

// Grown is told the file's size as it grows.
func (w *Writeback) Grown(size int64) {
	const step = 8 << 20
	isSyncing := w.running != nil && len(w.running) == 0
	if size-w.started < step || isSyncing {
		return
	}
	if err := w.Wait(); err != nil {
		return // The caller's own Wait reports it.
	}
	done := make(chan error, 1)
	w.started, w.running = size, done
	go func() { done <- w.File.Sync() }()
}

// Wait must be called before the file is trusted. A system reports a failed write only
// once, so a later Sync would not repeat this error.
func (w *Writeback) Wait() error {
	if w.running != nil {
		w.err, w.running = <-w.running, nil
	}
	return w.err
}
