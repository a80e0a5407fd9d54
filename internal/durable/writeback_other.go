//go:build !linux

package durable

import "os"

// StartWriteback does nothing here: only Linux can start writing part of a file.
func StartWriteback(*os.File, int64, int64) {}
