package relocate

import (
	"context"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/avrofile"
	"portolan/internal/catalog/deletes"
	"portolan/internal/remote/store"
)

// positionDeletes is the number that Iceberg gives a file or a manifest of position deletes.
const positionDeletes = int32(1)

// moveDeletes writes a file of position deletes again, because its rows name data files.
func (j *Job) moveDeletes(ctx context.Context, status any, file avrofile.Record) error {
	at, _ := file["file_path"].(string)
	key, err := j.key(at)
	if err != nil {
		return err
	}
	newKey := Key(key, j.NewLocation)
	file["file_path"] = j.NewLocation + "/" + newKey
	// All these tell of the old addresses, or of the old file's layout.
	for _, field := range []string{"lower_bounds", "upper_bounds", "referenced_data_file", "split_offsets"} {
		if _, has := file[field]; has {
			file[field] = nil
		}
	}
	if status == avrofile.Deleted {
		return nil
	}
	if _, present := j.Present[newKey]; !present {
		if err := j.writeDeletes(ctx, key); err != nil {
			return err
		}
	}
	file["file_size_in_bytes"] = j.Present[newKey]
	return nil
}

func (j *Job) writeDeletes(ctx context.Context, key string) error {
	data, err := store.Read(ctx, j.From, key)
	if err != nil {
		return err
	}
	old, err := deletes.Decode(ctx, data)
	if err != nil {
		return fault.Errorf(backend.ErrDamaged, "%s: %w", j.From.Location(key), err)
	}
	moved := deletes.Positions{}
	for at, rows := range old {
		file, err := j.key(at)
		if err != nil {
			return err
		}
		moved[j.NewLocation+"/"+file] = rows
	}
	data, err = moved.Encode()
	if err != nil {
		return err
	}
	return j.write(ctx, key, data)
}
