package app

import (
	"regexp"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
)

func logCommand() *command {
	return &command{
		name: "log", args: "[REF]", summary: "List a branch's commits, newest first",
		example: "portolan log --limit 10\nportolan log dev",
		flags:   []cli.Flag{&cli.IntFlag{Name: "limit", Usage: "list at most `N` commits", DefaultText: "all"}},
		run:     runLog,
	}
}

type commitObject struct {
	Hash      string    `json:"hash"`
	Parents   []string  `json:"parents"`
	Author    string    `json:"author"`
	Committer string    `json:"committer"`
	Time      time.Time `json:"time"`
	Message   string    `json:"message"`
	Keys      []string  `json:"keys"`
}

func runLog(s *session) (result, error) {
	if s.flags.IsSet("limit") && s.flags.Int("limit") < 1 {
		return result{}, s.usagef("--limit must be at least 1")
	}
	b, err := opened[backend.Brancher](s)
	if err != nil {
		return result{}, err
	}
	commits, err := b.Log(s.ctx, s.flags.Args().First(), s.flags.Int("limit"))
	if err != nil {
		return result{}, err
	}
	data := struct {
		Commits []commitObject `json:"commits"`
	}{[]commitObject{}}
	if len(commits) == 0 {
		s.printer.Warn("there are no commits here yet")
		return result{data: data}, nil
	}
	t := output.NewTable("COMMIT", "TIME (UTC)", "AUTHOR", "CHANGED", "MESSAGE")
	for _, c := range commits {
		data.Commits = append(data.Commits,
			commitObject{c.Hash, orEmpty(c.Parents), c.Author, c.Committer, c.Time, c.Message, orEmpty(c.Keys)})
		t.Add(output.Plain, short(c.Hash), showTime(c.Time), madeBy(c),
			output.Clip(words.Few(c.Keys), 50), subjectOf(c))
	}
	return result{data, func(p *output.Printer) { p.Table(t) }}, nil
}

// madeBy returns a commit's author, and its committer too if that is somebody else.
func madeBy(c backend.Commit) string {
	author := output.Clip(c.Author, 30)
	if c.Committer == "" || c.Committer == c.Author {
		return author
	}
	return author + " (by " + output.Clip(c.Committer, 30) + ")"
}

var longHash = regexp.MustCompile(`\b([0-9a-f]{12})[0-9a-f]{52}\b`)

// subjectOf returns a commit's message as it fits in a table.
func subjectOf(c backend.Commit) string {
	first, _, _ := strings.Cut(c.Message, "\n")
	return output.Clip(longHash.ReplaceAllString(first, "$1"), 100)
}
