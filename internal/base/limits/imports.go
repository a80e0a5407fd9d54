package limits

// ImportedCommits is the most new commits that one run of migrate --from takes from one ref.
// They are all held in memory, because a server gives the newest first.
const ImportedCommits = 2_000_000
