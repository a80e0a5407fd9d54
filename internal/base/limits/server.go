package limits

// These bound a commit graph.
const (
	// RefNameBytes is the longest name of a branch or a tag.
	RefNameBytes = 255
	// RefSpecBytes is the longest way to name a commit.
	RefSpecBytes = 1024
	// KeyElements is the most parts in the name of a table, a view or a namespace.
	KeyElements = 20
	// KeyCharacters is the most characters in all those parts.
	KeyCharacters = 500
	// Operations is the most operations in one commit.
	Operations = 100_000
	// CommitBytes is the most that a commit's message, authors and properties may take.
	CommitBytes = 1 << 20
	// ContentBytes is the most that a namespace's properties or a view's text may take.
	ContentBytes = 256 << 10
	// GraphValueBytes is the largest value of a commit graph that is stored in packs.
	GraphValueBytes = 128 << 20
	// PackBytes is the most that a pack may expand to.
	PackBytes = 2 * GraphValueBytes
	// ImportedCommits is the most new commits that one run of migrate --from takes from one ref.
	// They are all held in memory, because a server gives the newest first.
	ImportedCommits = 2_000_000
	// ScriptBytes is the longest text that "sql" reads.
	ScriptBytes = 16 << 20
)

// These bound what a server's clients may present and use up.
const (
	// FilterBytes is the longest CEL filter.
	FilterBytes = 16 << 10
	// FilterDepth is how deeply a CEL filter may nest.
	FilterDepth = 32
	// FilterCost is the most that a CEL filter may spend on one item, in CEL's units.
	FilterCost = 1_000_000
	// RequestBytes is the largest body that the server reads, after decompression.
	RequestBytes = 16 << 20
	// RequestDepth is how deeply a request's JSON may nest.
	RequestDepth = 256
	// HeaderBytes is the most that a request's line and headers may take.
	HeaderBytes = 256 << 10
	// Requests is how many API requests the server works on at once; others wait.
	Requests = 64
	// BranchFieldID is the highest field ID that a writer of branches alone may give out.
	BranchFieldID = 1_000_000
	// CallerNameBytes bounds the name of a token or of a person.
	CallerNameBytes = 256
	// BearerBytes bounds a token from an OIDC issuer.
	BearerBytes = 64 << 10
	// IssuerBytes bounds an OIDC issuer's configuration, and its list of keys.
	IssuerBytes = 1 << 20
)
