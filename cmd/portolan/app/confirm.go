package app

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/cmd/portolan/internal/output"
)

func yesFlag() cli.Flag { return boolFlag("yes", "do not ask first", "y") }

// canAsk reports whether there is somebody to answer a question.
func (s *session) canAsk() bool {
	return !s.json && output.IsTerminal(s.stdin) && output.IsTerminal(s.printer.Err)
}

// shouldAsk reports whether a question could be answered, and --yes has not answered it.
func (s *session) shouldAsk() bool { return !s.flags.Bool("yes") && s.canAsk() }

// confirm asks a question on the terminal. No answer is a no.
func (s *session) confirm(question string) bool {
	s.printer.EndProgress()
	fmt.Fprintf(s.printer.Err, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(s.stdin).ReadString('\n')
		answers <- answer
	}()
	select {
	case answer := <-answers:
		return strings.HasPrefix(strings.ToLower(answer), "y")
	case <-s.ctx.Done():
		return false
	}
}
