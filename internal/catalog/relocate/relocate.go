// Package relocate rewrites an Iceberg table's metadata for another location.
//
// Iceberg names every file by its absolute location, so a table that is moved,
// mirrored or cloned needs new manifests, manifest lists and metadata. Data files
// and snapshot IDs stay as they are.
package relocate

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/avrofile"
	"portolan/internal/catalog/fence"
	"portolan/internal/remote/store"
)

// Job rewrites one table.
type Job struct {
	From, To    store.Store // These hold the table's files, and may be one store.
	NewLocation string      // This is the address of the table's new folder.

	// Present has the sizes of the files that To holds, by key. Those that are
	// there are not written again. It may be nil.
	Present map[string]int64

	// Recheck looks for the manifests of a manifest list even if that is present.
	Recheck bool
	// Public leaves out what is fit only for the catalog that wrote it.
	Public bool

	// Read collects the keys of the old manifests and manifest lists that were rewritten.
	Read []string

	oldFolder string
}

var tagged = regexp.MustCompile(`\.at-[0-9a-f]{8}$`)

// Key returns the name that a rewritten file takes at a location. It depends only
// on the file's first name and the location, so each is rewritten once, and the
// new file never replaces the one that the old metadata needs.
func Key(key, newLocation string) string {
	stem, ext := split(key)
	return stem + ".at-" + digest.Bytes([]byte(newLocation))[:8] + ext
}

// FirstName returns the name that a file had before it was ever rewritten.
func FirstName(key string) string {
	stem, ext := split(key)
	return stem + ext
}

func split(key string) (stem, ext string) {
	ext = ".metadata.json" // Engines know a metadata file by this whole ending.
	if !strings.HasSuffix(key, ext) {
		ext = path.Ext(key)
	}
	return tagged.ReplaceAllString(strings.TrimSuffix(key, ext), ""), ext
}

// Metadata writes the manifests of every snapshot in a metadata document, and
// returns that document for the new location.
func (j *Job) Metadata(ctx context.Context, metadata []byte) ([]byte, error) {
	var doc map[string]any
	decoder := json.NewDecoder(bytes.NewReader(metadata))
	decoder.UseNumber() // Snapshot IDs do not fit a float.
	if err := decoder.Decode(&doc); err != nil {
		return nil, fault.Errorf(backend.ErrDamaged, "the table's metadata is not JSON: %w", err)
	}
	if j.Present == nil {
		j.Present = map[string]int64{}
	}
	oldLocation, _ := doc["location"].(string)
	j.oldFolder = fence.FolderOf(oldLocation)
	snapshots, _ := doc["snapshots"].([]any)
	for _, s := range snapshots {
		snapshot, _ := s.(map[string]any)
		list, _ := snapshot["manifest-list"].(string)
		moved, _, err := j.rewrite(ctx, list, j.Recheck, j.moveManifest)
		if err != nil {
			return nil, fmt.Errorf("snapshot %v: %w", snapshot["snapshot-id"], err)
		}
		snapshot["manifest-list"] = moved
	}
	j.place(doc, oldLocation != j.oldFolder)
	// These name files of the old location, and no reader needs them.
	for _, key := range []string{"metadata-log", "statistics", "partition-statistics"} {
		doc[key] = []any{}
	}
	return json.Marshal(doc)
}

// place sets a document's location and properties for the new folder. A table that was fenced stays so.
func (j *Job) place(doc map[string]any, fenced bool) {
	if j.Public {
		makePublic(doc)
	}
	properties, _ := doc["properties"].(map[string]any)
	if properties == nil {
		properties = map[string]any{}
		doc["properties"] = properties
	}
	maps.DeleteFunc(properties, func(key string, _ any) bool { return fence.IsPath(key) })
	doc["location"] = j.NewLocation
	if !fenced {
		return
	}
	doc["location"] = fence.Location(j.NewLocation)
	for key, path := range fence.Paths(j.NewLocation) {
		properties[key] = path
	}
}

func (j *Job) key(at string) (string, error) {
	key, inside := location.Within(at, j.oldFolder)
	if !inside {
		return "", fault.Errorf(backend.ErrUnsupported,
			"the table names %q, which is outside its folder and cannot move with it", at)
	}
	return key, nil
}

// rewrite passes each record of an Avro file through change, and returns the new file's location and size.
// If that file is present, the old one is read only to recheck it.
func (j *Job) rewrite(
	ctx context.Context, at string, recheck bool, change func(context.Context, avrofile.Record) error,
) (string, int64, error) {
	key, err := j.key(at)
	if err != nil {
		return "", 0, err
	}
	newKey := Key(key, j.NewLocation)
	moved := j.NewLocation + "/" + newKey
	size, present := j.Present[newKey]
	if present && !recheck {
		return moved, size, nil
	}
	data, err := store.Read(ctx, j.From, key)
	if err != nil {
		return "", 0, err
	}
	edit := avrofile.Edit{Level: flate.BestSpeed, Record: func(r avrofile.Record) error { return change(ctx, r) }}
	if present {
		err = avrofile.Visit(data, edit.Record)
	} else {
		data, err = edit.Apply(data)
	}
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w", j.From.Location(key), err)
	}
	if present {
		return moved, size, nil
	}
	return moved, int64(len(data)), j.write(ctx, key, data)
}

// write stores the rewritten form of the file at a key.
func (j *Job) write(ctx context.Context, key string, data []byte) error {
	newKey := Key(key, j.NewLocation)
	err := store.Write(ctx, j.To, newKey, data, store.PutOptions{ContentType: mediatype.Of(key), Immutable: true})
	if err != nil {
		return err
	}
	j.Present[newKey] = int64(len(data))
	j.Read = append(j.Read, key)
	return nil
}

func (j *Job) moveManifest(ctx context.Context, entry avrofile.Record) error {
	at, _ := entry["manifest_path"].(string)
	if j.Public && IsPrivate(at) {
		return avrofile.ErrOmit
	}
	defer func(folder string) { j.oldFolder = folder }(j.oldFolder)
	j.oldFolder = j.folderOf(at)
	moved, size, err := j.rewrite(ctx, at, j.Recheck && entry["content"] == positionDeletes, j.moveDataFile)
	if err != nil {
		return err
	}
	entry["manifest_path"] = moved
	entry["manifest_length"] = size
	return nil
}

func (j *Job) moveDataFile(ctx context.Context, entry avrofile.Record) error {
	file, _ := entry["data_file"].(map[string]any)
	if file["content"] == positionDeletes {
		return j.moveDeletes(ctx, entry["status"], file)
	}
	at, _ := file["file_path"].(string)
	key, err := j.key(at)
	if err != nil {
		return err
	}
	file["file_path"] = j.NewLocation + "/" + key
	return nil
}
