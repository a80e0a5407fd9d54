package limits

// These bound what a server's clients may present and use up.
const (
	// BranchFieldID is the highest field ID that a writer of branches alone may give out.
	BranchFieldID = 1_000_000
	// CallerNameBytes bounds the name of a token or of a person.
	CallerNameBytes = 256
	// BearerBytes bounds a token from an OIDC issuer.
	BearerBytes = 64 << 10
	// IssuerBytes bounds an OIDC issuer's configuration, and its list of keys.
	IssuerBytes = 1 << 20
)
