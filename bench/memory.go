package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// watchMemory follows a process's peak resident size on Linux, and returns a
// function that stops and gives the last reading. The peak that wait4 reports is
// of no use: a child inherits the benchmark's own.
func watchMemory(pid int) (stop func() int64) {
	done, result := make(chan struct{}), make(chan int64)
	go func() {
		var peak int64
		for {
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(5 * time.Millisecond):
			}
			peak = max(peak, peakMemory(pid))
		}
	}()
	return func() int64 {
		close(done)
		return <-result
	}
}

// peakMemory returns a running process's peak resident size in bytes, or zero if it cannot tell.
func peakMemory(pid int) int64 {
	var kilobytes int64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		_, _ = fmt.Sscan(rest, &kilobytes)
	}
	return kilobytes << 10
}
