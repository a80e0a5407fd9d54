package rowset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/review/dataset"
)

// Opener opens a file of a set. The caller closes it.
type Opener func(ctx context.Context, f File) (dataset.Bytes, error)

// Stored is a set that can be read. It is safe for concurrent use.
type Stored struct {
	Described
	Asset string
	Open  Opener

	guard sync.Mutex
	dead  Picks
}

// DeadRows returns the rows of each piece that have gone. The caller must not change them.
func (s *Stored) DeadRows(ctx context.Context) (Picks, error) {
	s.guard.Lock()
	defer s.guard.Unlock()
	if s.dead != nil {
		return s.dead, nil
	}
	dead := NoPicks(len(s.Pieces))
	if s.Dead.Key == "" {
		return dead, nil
	}
	file, err := s.Open.checked(ctx, s.Dead)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	rest := bytes.NewReader(data)
	for i, rows := range dead {
		_, err := rows.ReadFrom(rest)
		if err != nil || rows.Validate() != nil || int64(rows.GetCardinality()) != s.Pieces[i].DeadRows {
			return nil, fault.Errorf(backend.ErrDamaged, "%s does not list the rows that have left %s", s.Dead.Key, s.Asset)
		}
	}
	s.dead = dead
	return dead, nil
}

// WriteTo writes picks as the file that [Set.Dead] names.
func (p Picks) WriteTo(out io.Writer) (size int64, err error) {
	for _, rows := range p {
		packed := rows.Clone()
		packed.RunOptimize()
		n, err := packed.WriteTo(out)
		if err != nil {
			return 0, err
		}
		size += n
	}
	return size, nil
}

// Data returns the pieces, each with its dead rows.
func (s *Stored) Data() []dataset.File {
	files := make([]dataset.File, len(s.Pieces))
	for i, p := range s.Pieces {
		files[i] = s.DataOf(p)
		if p.DeadRows == 0 {
			continue
		}
		files[i].Identity += " less " + s.Dead.SHA256
		files[i].DeadRows = p.DeadRows
		files[i].Dead = func(ctx context.Context) (*roaring.Bitmap, error) {
			dead, err := s.DeadRows(ctx)
			if err != nil {
				return nil, err
			}
			return dead[i], nil
		}
	}
	return files
}

// DataOf returns all the rows of a piece, dead or not.
func (s *Stored) DataOf(p Piece) dataset.File {
	f := dataset.File{Asset: s.Asset, Rows: p.Rows, Fields: s.Fields, Key: p.Key, Identity: p.SHA256}
	f.Open = func(ctx context.Context) (dataset.Bytes, int64, error) {
		data, err := s.Open(ctx, p.File)
		return data, p.Size, err
	}
	return f
}

// Hashes returns the pieces' hashes, each with its dead rows. It reads no data.
func (s *Stored) Hashes(ctx context.Context) ([]Hashes, error) {
	dead, err := s.DeadRows(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]Hashes, len(s.Pieces))
	for i, p := range s.Pieces {
		files[i] = s.Open.Hashes(p.Hashes, p.Rows)
		files[i].Skip = dead[i]
	}
	return files, nil
}

// Hashes returns a stored file that has the hashes of so many rows.
func (open Opener) Hashes(f File, rows int64) Hashes {
	return Hashes{
		Rows: rows, Keyed: f.Size > rows*hashBytes,
		Open: func(ctx context.Context) (io.ReadCloser, error) { return open.checked(ctx, f) },
	}
}

// checked opens a file that fails at its end if it was not the one that was stored.
func (open Opener) checked(ctx context.Context, f File) (io.ReadCloser, error) {
	data, err := open(ctx, f)
	if err != nil {
		return nil, err
	}
	return &checked{Closer: data, file: f, rest: io.NewSectionReader(data, 0, f.Size), hash: sha256.New()}, nil
}

type checked struct {
	io.Closer
	file File
	rest io.Reader
	hash hash.Hash
}

func (c *checked) Read(into []byte) (int, error) {
	n, err := c.rest.Read(into)
	c.hash.Write(into[:n])
	if errors.Is(err, io.EOF) && digest.Hex(c.hash) != c.file.SHA256 {
		return n, fault.Errorf(backend.ErrDamaged,
			"%s does not have the SHA-256 that was stored; run 'portolan verify --repair'", c.file.Key)
	}
	return n, err
}
