// Package firstgc puts off garbage collection until the program's main function starts.
//
// A package of iceberg-go makes 32 MB of garbage as it sets itself up. Collecting that from
// the runtime's first heap of 4 MB is a third of a short command's work.
package firstgc

import "runtime/debug"

// This runs early because it imports so little: Go starts each package once its imports have started.
var usual = debug.SetGCPercent(-1)

// Allow lets the collector run as usual.
func Allow() { debug.SetGCPercent(usual) }
