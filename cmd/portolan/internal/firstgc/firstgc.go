// Package firstgc puts off garbage collection until the program's main function starts.
//
// A package of iceberg-go makes 32 MB of garbage as it sets itself up. Collecting that from
// the runtime's first heap of 4 MB is a third of a short command's work.
package firstgc

import (
	"runtime"
	"runtime/debug"
	"time"
)

// This runs early because it imports so little: Go starts each package once its imports have started.
var usual = debug.SetGCPercent(-1)

// Allow lets the collector run as usual.
//
// For the first second, a block that is never touched makes the heap look larger. A short command
// then reuses the memory of that garbage, and is collected a few times and not dozens.
func Allow() {
	ballast := make([]byte, 16<<20)
	time.AfterFunc(time.Second, func() { runtime.KeepAlive(ballast) })
	debug.SetGCPercent(usual)
}
