package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"portolan/backend"
)

// message is what a command reads on its standard input.
type message struct {
	Hook       string                  `json:"hook"`
	Collection backend.CollectionID    `json:"collection"`
	Version    string                  `json:"version"`
	Assets     map[string]messageAsset `json:"assets"`
}

type messageAsset struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size_bytes"`
	Href   string `json:"href"`
	Rows   int64  `json:"rows"`
	Path   string `json:"path,omitempty"`
}

// inputOf returns the line that a hook's commands read.
func inputOf(hook string, batch backend.Batch) (_ []byte, err error) {
	m := message{Hook: hook, Collection: batch.Collection, Version: batch.Version, Assets: map[string]messageAsset{}}
	for _, a := range batch.Assets {
		asset := messageAsset{SHA256: a.SHA256, Size: a.Size, Href: batch.Collection.Href(a.Name), Rows: a.Rows}
		path := batch.Files[a.Name]
		if path == "" && a.Incremental { // The file that its rows came from may have another name.
			path = batch.Files[a.Source]
		}
		if path != "" {
			asset.Path, err = filepath.Abs(path)
			if err != nil {
				return nil, err
			}
		}
		m.Assets[a.Name] = asset
	}
	input, err := json.Marshal(m)
	return append(input, '\n'), err
}

// runCommands runs the commands of the hook with a setting's key, until one fails.
func (r *Runner) runCommands(ctx context.Context, key string, batch backend.Batch) error {
	commands, err := r.config.Commands(key)
	if err != nil || len(commands) == 0 {
		return err
	}
	hook := strings.TrimPrefix(key, "hooks.")
	input, err := inputOf(hook, batch)
	if err != nil {
		return err
	}
	for i, line := range commands {
		said, err := r.run(ctx, line, input)
		if err != nil { // The line itself is not shown, because it may hold a token.
			return fmt.Errorf("%s command %d of %d failed (%w)%s",
				hook, i+1, len(commands), err, strings.TrimSuffix(": "+said, ": "))
		}
		if said != "" {
			r.warn(hook + ": " + said)
		}
	}
	return nil
}

// run hands the shell the line exactly as the config has it. Names and messages
// travel only in input, so they are never taken for commands.
func (r *Runner) run(ctx context.Context, line string, input []byte) (said string, err error) {
	cmd := shell(ctx, line)
	var output tail
	cmd.Dir = r.config.Root
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.WaitDelay = 500 * time.Millisecond // A child that it leaves running may hold the pipes.
	err = cmd.Run()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() { // Neither that nor unread input is a failure.
		err = nil
	}
	return strings.TrimSpace(strings.ToValidUTF8(string(output), "")), err
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 16 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
