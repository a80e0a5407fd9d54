// Command portolan releases geospatial datasets as semantic versions of Apache
// Iceberg tables, described in STAC.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"portolan/cmd/portolan/app"
	"portolan/cmd/portolan/internal/firstgc"
)

func main() {
	firstgc.Allow()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // the first signal lets a command tidy up; a second ends it
	os.Exit(app.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
