package webmap

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
)

// sample keeps the items that drew the lowest lots, as many as fit. Every item has the
// same chance wherever it comes, and one that loses is never made.
type sample struct {
	lots        *rand.PCG
	most, room  int // These are the most items to keep, and the bytes that are left for them.
	kept        []drawn
	losingAbove uint64
}

type drawn struct {
	lot  uint64
	data []byte
}

func newSample(seed uint64, most, bytes int) sample {
	return sample{lots: rand.NewPCG(seed, 1), most: most, room: bytes, losingAbove: math.MaxUint64}
}

func (s *sample) offer(item func() any) error {
	lot := s.lots.Uint64()
	if lot > s.losingAbove {
		return nil
	}
	data, err := json.Marshal(item())
	if err != nil {
		return err
	}
	at := sort.Search(len(s.kept), func(i int) bool { return s.kept[i].lot > lot })
	s.kept, s.room = slices.Insert(s.kept, at, drawn{lot, data}), s.room-len(data)
	for len(s.kept) > s.most || s.room < 0 {
		last := len(s.kept) - 1
		s.losingAbove, s.room = s.kept[last].lot, s.room+len(s.kept[last].data)
		s.kept = slices.Delete(s.kept, last, last+1)
	}
	return nil
}

func (s *sample) items() []json.RawMessage {
	items := make([]json.RawMessage, len(s.kept))
	for i, d := range s.kept {
		items[i] = d.data
	}
	return items
}
