package limits

const (
	// GraphValueBytes is the largest value of a commit graph that is stored in packs.
	GraphValueBytes = 128 << 20
	// PackBytes is the most that one of those packs may expand to.
	PackBytes = 2 * GraphValueBytes
)
