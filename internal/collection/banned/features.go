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
	err = json.Unmarshal([]byte(mark.Features), &ban)
	if err != nil || len(ban.Key) == 0 {
		return ban, fault.Errorf(backend.ErrDamaged,
			"the mark of the purge %q does not say which features it took; restore the table from a backup", mark.Reason)
	}
	return ban, nil
}

// Has reports whether the ban is on the key with a hash.
func (b Ban) Has(hash uint64) bool { return slices.Contains(b.Hashes, strconv.FormatUint(hash, 16)) }

// Each visits the live rows of a file that have a banned key. present is the collection's key.
func (b Ban) Each(ctx context.Context, f dataset.File, present []string, visit func(row uint32, hash uint64)) error {
	listed := parseList(strings.Join(b.Hashes, ","))
	slices.Sort(listed)
	return rowset.EachKey(ctx, f, b.keyIn(f, present), func(row uint32, hash uint64) {
		if listed.has(hash) {
			visit(row, hash)
		}
	})
}

// keyIn returns the names that the ban's key has in a file. If the file lacks one of its columns, that is
// taken to have been renamed, and the collection's present key counts.
func (b Ban) keyIn(f dataset.File, present []string) []string {
	lacks := func(name string) bool { return columns.Find(f.Fields, name) == nil }
	if slices.ContainsFunc(b.Key, lacks) && len(present) == len(b.Key) {
		return present
	}
	return b.Key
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
			features, err := ban.featuresIn(ctx, f, key)
			if err != nil {
				return nil, err
			}
			for hash, feature := range features {
				back[hash] = Returned{Asset: f.Asset, Reason: mark.Reason, Feature: feature}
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

// featuresIn returns the banned keys that a file has, as a message shows them, by their hashes.
func (b Ban) featuresIn(ctx context.Context, f dataset.File, present []string) (map[uint64]string, error) {
	rows, hashOf := roaring.New(), map[int64]uint64{}
	err := b.Each(ctx, f, present, func(row uint32, hash uint64) {
		rows.Add(row)
		hashOf[int64(row)] = hash
	})
	if err != nil || rows.IsEmpty() {
		return nil, err
	}
	features := map[uint64]string{}
	key := rowset.KeyFields(b.keyIn(f, present))
	err = canon.Read(ctx, f.Only(rows), key, func(row int64, values []canon.Value) error {
		var parts []string
		for _, v := range values {
			parts = append(parts, string(v))
		}
		features[hashOf[row]] = strings.Join(parts, ",")
		return nil
	})
	return features, err
}
