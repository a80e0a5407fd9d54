package packs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/limits"
	"portolan/internal/graph/graphstore"
)

// These are the names in a medium.
const (
	rootName      = "root.json"
	packFolder    = "packs"
	waitingFolder = "waiting"
)

// format is the version of the root and of the packs.
const format = 1

// envelope is the root as it is stored.
type envelope struct {
	Format int             `json:"format"`
	SHA256 string          `json:"sha256"`
	Root   json.RawMessage `json:"root"`
}

// root is one state of the store.
type root struct {
	// Sequence counts the writes. It is zero while the medium has no root.
	Sequence int64 `json:"sequence"`
	// Packs has the oldest first. A name has the value of the newest pack that has it.
	Packs []packInfo `json:"packs,omitempty"`
	// Newest is a small pack of the latest changes, so that most writes need no other object.
	Newest []byte `json:"newest"`
	// Garbage names the objects of packs that have been merged, which later writes delete.
	Garbage []string `json:"garbage,omitempty"`
	// Writers has the last write of each of the latest writers, the oldest first.
	Writers []lastWrite `json:"writers"`
}

type lastWrite struct {
	Writer   string `json:"writer"`
	Sequence int64  `json:"sequence"`
}

// keptWriters is how many writers a root remembers.
const keptWriters = 64

// sign makes a root the next in the sequence, written by a writer.
func (r *root) sign(writer string) {
	r.Sequence++
	others := slices.DeleteFunc(slices.Clone(r.Writers), func(w lastWrite) bool { return w.Writer == writer })
	others = others[max(0, len(others)+1-keptWriters):]
	r.Writers = append(others, lastWrite{writer, r.Sequence})
}

// includes reports whether a writer's latest write came to be, if the root still remembers that far back.
func (r *root) includes(w lastWrite) (made, known bool) {
	made = slices.Contains(r.Writers, w)
	return made, made || len(r.Writers) < keptWriters || r.Writers[0].Sequence <= w.Sequence
}

// packInfo describes a pack.
type packInfo struct {
	// Name starts with the sequence number of the root that the pack was written for.
	Name string `json:"name"`
	// Parts counts the objects that the compressed pack is cut into.
	Parts int `json:"parts"`
	// SHA256 is that of the compressed pack.
	SHA256 string `json:"sha256"`
	// Size is that of the expanded pack.
	Size int64 `json:"size"`
}

func newPackName(sequence int64) string { return fmt.Sprintf("%d-%s", sequence, durable.Token()) }

const packPattern = `(\d{1,18})-[a-z2-7]{16}`

var (
	packName   = regexp.MustCompile(`^` + packPattern + `$`)
	packObject = regexp.MustCompile(`^` + packFolder + `/` + packPattern + `\.\d+$`)
)

func (p packInfo) objects() (names []string) {
	for part := range p.Parts {
		names = append(names, fmt.Sprintf("%s/%s.%d", packFolder, p.Name, part))
	}
	return names
}

// writtenFor returns the sequence number in the name of a pack's object, or zero for any other name.
func writtenFor(object string) int64 {
	match := packObject.FindStringSubmatch(object)
	if match == nil {
		return 0
	}
	sequence, _ := strconv.ParseInt(match[1], 10, 64)
	return sequence
}

func (r *root) encode() ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{format, digest.Bytes(body), body})
}

// decodeRoot returns a root, and the values in its newest pack.
func decodeRoot(m Medium, data []byte) (r root, newest values, err error) {
	var e envelope
	err = json.Unmarshal(data, &e)
	if e.Format > format {
		return r, nil, graphstore.NewerFormat(m, e.Format, format)
	}
	if err != nil || digest.Bytes(e.Root) != e.SHA256 {
		return r, nil, graphstore.Damaged(m, rootName)
	}
	err = json.Unmarshal(e.Root, &r)
	if err != nil || !r.wellFormed() {
		return r, nil, graphstore.Damaged(m, rootName)
	}
	newest, err = r.newestValues()
	if err != nil {
		return r, nil, graphstore.Damaged(m, rootName)
	}
	return r, newest, nil
}

// wellFormed keeps a root from naming anything but packs, in the medium or in the cache.
func (r *root) wellFormed() bool {
	const mostParts = 10_000
	for _, p := range r.Packs {
		if !packName.MatchString(p.Name) || p.Parts > mostParts || p.Size > limits.PackBytes {
			return false
		}
	}
	return r.Sequence > 0 && !slices.ContainsFunc(r.Garbage, func(object string) bool { return writtenFor(object) == 0 })
}

func (r *root) newestValues() (values, error) {
	data, err := expand(r.Newest)
	if err != nil {
		return nil, err
	}
	entries, err := readIndex(bytes.NewReader(data), int64(len(data)))
	if len(entries) == 0 {
		return nil, err
	}
	return entries.read(bytes.NewReader(data))
}
