//go:build !linux

package durable

import "os"

// startWriteback does nothing here: only Linux can start writing part of a file.
func startWriteback(*os.File, int64, int64) {}
