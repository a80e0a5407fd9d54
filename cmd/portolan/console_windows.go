package main

import "golang.org/x/sys/windows"

// The old console prints the codes for colour and progress as text, unless it is asked not to.
func init() {
	for _, stream := range []windows.Handle{windows.Stdout, windows.Stderr} {
		var mode uint32
		if windows.GetConsoleMode(stream, &mode) == nil {
			_ = windows.SetConsoleMode(stream, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
		}
	}
}
