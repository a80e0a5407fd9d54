package target

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/config"
	"portolan/internal/remote/store"
)

// Probe checks that a new remote can be written, read and deleted from. It refuses one
// without conditional writes, unless the setting single_publisher is on.
func (r *Remote) Probe(ctx context.Context) error {
	_, err := r.Config.Switch(config.SinglePublisher)
	if err != nil {
		return err
	}
	key := store.ProbeKey()
	if err := r.probe(ctx, key); err != nil {
		store.DeleteAll(ctx, r.Store, []string{key})
		return err
	}
	if err := r.Store.Delete(context.WithoutCancel(ctx), key); err != nil {
		return r.unusable(err)
	}
	return nil
}

// CheckConditional returns backend.ErrUnsupported for a bucket without conditional
// writes, unless the setting single_publisher is on. If it cannot find out, it returns
// the store's error. Only a success is remembered, so a good bucket is probed once.
func (r *Remote) CheckConditional(ctx context.Context) error {
	single, err := r.Config.Switch(config.SinglePublisher)
	if err != nil {
		return err
	}
	if single || r.Address.Folder() != "" {
		return nil
	}
	file := filepath.Join(r.StateDir(), "conditional.txt")
	passed, err := os.ReadFile(file)
	if err == nil && string(passed) == r.serverID() {
		return nil
	}
	key := store.ProbeKey()
	defer store.DeleteAll(ctx, r.Store, []string{key})
	if err := r.probe(ctx, key); err != nil {
		return err
	}
	// If the answer cannot be saved, the next upload asks again.
	_ = durable.Replace(file, []byte(r.serverID()))
	return nil
}

// serverID tells apart the servers that one address can stand for.
func (r *Remote) serverID() string {
	endpoints := []string{r.Config.Get(config.Endpoint), os.Getenv("AWS_ENDPOINT_URL"), os.Getenv("AWS_ENDPOINT_URL_S3")}
	return digest.Bytes(fmt.Append(nil, endpoints))
}

// probe tries conditional writes on a scratch key, and explains a failure.
func (r *Remote) probe(ctx context.Context, key string) error {
	err := store.TryConditions(ctx, r.Store, key)
	if err == nil {
		return nil
	}
	if errors.Is(err, store.ErrUnconditional) {
		return fault.Errorf(backend.ErrUnsupported,
			"the remote %s does not honour conditional writes, so two publishers could overwrite each other's versions; "+
				"use another store or, if only one catalog publishes there, run 'portolan config set %s true' "+
				"(for init, set PORTOLAN_SINGLE_PUBLISHER=true)", r.Address, config.SinglePublisher)
	}
	return r.unusable(err)
}

func (r *Remote) unusable(err error) error {
	return fmt.Errorf("the remote %s cannot be used: %w", r.Address, err)
}
