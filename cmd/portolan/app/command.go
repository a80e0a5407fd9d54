package app

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/cmd/portolan/internal/output"
)

// command is one command, or a group of them.
type command struct {
	name    string
	args    string // args is shown in the help, and also says how many arguments there may be.
	summary string
	details string
	example string
	flags   []cli.Flag

	// run returns both a result and an error if a change was made and a later step failed.
	run         func(*session) (result, error)
	subcommands []*command
}

// result is what a command has to say: data under --json, text otherwise.
type result struct {
	data any
	text func(*output.Printer)
}

// arity reads args such as "COLLECTION [FILE]...". most is negative if unbounded.
func (c *command) arity() (least, most int) {
	for word := range strings.FieldsSeq(c.args) {
		most++
		if !strings.HasPrefix(word, "[") {
			least++
		}
	}
	if strings.HasSuffix(c.args, "...") {
		most = -1
	}
	return least, most
}

func names(commands []*command) (names []string) {
	for _, c := range commands {
		names = append(names, c.name)
	}
	return names
}

// run checks what every command's line must be like, and then runs the command.
func (s *session) run(c *command, flags *cli.Context) error {
	s.flags = flags
	s.args = flags.Args().Slice()
	s.ref = flags.String("ref")
	s.printer.Quiet = flags.Bool("quiet")
	least, most := c.arity()
	switch {
	case flags.IsSet("ref") && strings.TrimSpace(s.ref) == "":
		// A script's unset variable must not mean another branch.
		return s.usagef("--ref is empty")
	case !slices.Contains([]string{"", "text", "json"}, flags.String("format")):
		return s.usagef("--format must be text or json")
	case c.run == nil:
		return s.usagef("%s needs one of: %s", s.name, strings.Join(names(c.subcommands), ", "))
	case len(s.args) < least:
		return s.usagef("%s needs %s", s.name, c.args)
	case most >= 0 && len(s.args) > most:
		return s.usagef("%s does not expect the argument %q", s.name, s.args[most])
	}
	var err error
	s.result, err = c.run(s)
	return err
}
