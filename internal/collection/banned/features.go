package banned

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// Ban stands for features that were purged. It has only hashes of their keys, because marks are public.
type Ban struct {
	Key    []string `json:"key"`
	Hashes []string `json:"hashes"`
}

// NewBan returns the ban on the features whose keys have those hashes.
func NewBan(key []string, hashes map[uint64]bool) Ban {
	ban := Ban{Key: key}
	for _, hash := range slices.Sorted(maps.Keys(hashes)) {
		ban.Hashes = append(ban.Hashes, strconv.FormatUint(hash, 16))
	}
	return ban
}

// Encode returns a ban as a mark has it.
func (b Ban) Encode() string {
	text, _ := json.Marshal(b) // It has only strings.
	return string(text)
}

// BanOf is the reverse of Encode.
func BanOf(mark ledger.Mark) (ban Ban, err error) {
	if err := json.Unmarshal([]byte(mark.Features), &ban); err != nil || len(ban.Key) == 0 {
		return ban, fault.Errorf(backend.ErrDamaged,
			"the mark of the purge %q does not say which features it took; restore the table from a backup", mark.Reason)
	}
	return ban, nil
}

// Has reports whether the ban is on the key with a hash.
func (b Ban) Has(hash uint64) bool { return slices.Contains(b.Hashes, strconv.FormatUint(hash, 16)) }

// Each visits the live rows of a file that have a banned key. If the file lacks a column of the ban's
// key, it takes that to have been renamed, and goes by the collection's present key.
func (b Ban) Each(ctx context.Context, f dataset.File, present []string, visit func(row uint32, hash uint64)) error {
	key := b.Key
	lacks := func(name string) bool { return columns.Find(f.Fields, name) == nil }
	if slices.ContainsFunc(key, lacks) && len(present) == len(key) {
		key = present
	}
	listed := parseList(strings.Join(b.Hashes, ","))
	slices.Sort(listed)
	return rowset.EachKey(ctx, f, key, func(row uint32, hash uint64) {
		if listed.has(hash) {
			visit(row, hash)
		}
	})
}

// FindFeatures returns the files of changed that have a purged feature. One that current has too was
// let back in before, and does not count. key is the collection's.
func FindFeatures(ctx context.Context, marks ledger.Marks, changed, current dataset.Set, key []string,
) (found []Returned, err error) {
	for _, mark := range marks.Bans() {
		ban, err := BanOf(mark)
		if err != nil {
			return nil, err
		}
		back := map[uint64]Returned{}
		for _, f := range changed.Files {
			err := ban.Each(ctx, f, key, func(row uint32, hash uint64) {
				back[hash] = Returned{Asset: f.Asset, Reason: mark.Reason, Feature: describeKey(ctx, f, ban.Key, row)}
			})
			if err != nil {
				return nil, err
			}
		}
		for _, f := range current.Files {
			if len(back) == 0 {
				break
			}
			err := ban.Each(ctx, f, key, func(_ uint32, hash uint64) { delete(back, hash) })
			if err != nil {
				return nil, err
			}
		}
		for _, hash := range slices.Sorted(maps.Keys(back)) {
			found = append(found, back[hash])
		}
	}
	return found, nil
}

// describeKey returns a row's key for a message. It is empty if that cannot be read.
func describeKey(ctx context.Context, f dataset.File, key []string, row uint32) (text string) {
	_ = canon.Read(ctx, f.Only(roaring.BitmapOf(row)), rowset.KeyFields(key), func(_ int64, parts []canon.Value) error {
		for _, part := range parts {
			text += "," + string(part)
		}
		return nil
	})
	return strings.TrimPrefix(text, ",")
}
