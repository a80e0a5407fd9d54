package limits

const (
	// ReviewMapBytes is the most that the maps on the review of a branch may take. Later collections have none.
	ReviewMapBytes = 200 << 20
	// ReviewCommits is the most commits that such a page lists.
	ReviewCommits = 100
)
