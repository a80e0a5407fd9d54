package limits

// These bound what is fetched from an address.
const (
	// SourceBytes is the largest file that is downloaded, and the most that a layer's rows may take on disk.
	SourceBytes = 64 << 30
	// SourceReplyBytes is the largest reply of a service, after decompression.
	SourceReplyBytes = 128 << 20
	// SourceFeatures is the most features of a web service's layer, whose IDs are held in memory.
	SourceFeatures = 10_000_000
	// SourcePages is the most pages of one layer.
	SourcePages = 100_000
	// SourceRequests is how many requests a service is sent at once.
	SourceRequests = 4
	// SourceReadings is how often a layer is read before its changing counts as a failure.
	SourceReadings = 3
	// SourceSilenceSeconds is how long a server may send nothing.
	SourceSilenceSeconds = 120
	// SourceReplySeconds is how long one reply of a service may take.
	SourceReplySeconds = 600
	// SourceWaitSeconds is the longest pause that a server can ask for.
	SourceWaitSeconds = 300
)
