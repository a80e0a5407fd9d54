package app

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"portolan/cmd/portolan/internal/output"
)

const programHelp = `NAME:
   portolan - release geospatial datasets the way software is released

USAGE:
   portolan COMMAND [ARGUMENTS] [OPTIONS]

START WITH:
   portolan publish --catalog demo parks parks.parquet
   portolan list --catalog demo parks

COMMANDS:
`

// helpResult returns the help of the command that has a name, or of the program if the name is empty.
func helpResult(c *command, name string) result {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if name == "" {
		writeProgramHelp(w)
	} else {
		writeCommandHelp(w, c, name)
	}
	writeFlags(w, "GLOBAL OPTIONS", append(globalFlags(), cli.HelpFlag))
	_ = w.Flush() // It writes to memory.
	return result{text: func(p *output.Printer) { p.Linef("%s", strings.TrimSpace(text.String())) }}
}

func writeProgramHelp(w io.Writer) {
	fmt.Fprintf(w, "%s", programHelp)
	for _, t := range tasks() {
		fmt.Fprintf(w, "   %s:\n", t.heading)
		for _, c := range t.commands {
			fmt.Fprintf(w, "     %-12s %s\n", c.name, c.summary)
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "   Learn more:\n     help, h      Explain a command, as 'portolan COMMAND --help' does")
	fmt.Fprintln(w, "\n'portolan --version' prints the program's version.")
}

func writeCommandHelp(w io.Writer, c *command, name string) {
	fmt.Fprintf(w, "NAME:\n   portolan %s - %s\n", name, c.summary)
	fmt.Fprintf(w, "\nUSAGE:\n   portolan %s [OPTIONS]\n", strings.TrimSpace(name+" "+c.args))
	description := strings.TrimSpace(c.details + "\n\nExample:\n  " + strings.ReplaceAll(c.example, "\n", "\n  "))
	fmt.Fprintln(w, "\nDESCRIPTION:")
	for line := range strings.SplitSeq(description, "\n") {
		fmt.Fprintln(w, strings.TrimRight("   "+line, " "))
	}
	if len(c.subcommands) > 0 {
		fmt.Fprintln(w, "\nCOMMANDS:")
	}
	for _, sub := range c.subcommands {
		fmt.Fprintf(w, "   %s\t%s\n", sub.name, sub.summary)
	}
	own, input := splitFlags(c.flags, inputFlags())
	own, address := splitFlags(own, addressFlags())
	writeFlags(w, "OPTIONS", own)
	writeFlags(w, "INPUT FILE OPTIONS", input)
	writeFlags(w, "ADDRESS OPTIONS", address)
}

// splitFlags separates the flags that belong to a group from the others.
func splitFlags(flags, group []cli.Flag) (others, inGroup []cli.Flag) {
	for _, flag := range flags {
		if slices.ContainsFunc(group, func(member cli.Flag) bool { return member.String() == flag.String() }) {
			inGroup = append(inGroup, flag)
		} else {
			others = append(others, flag)
		}
	}
	return others, inGroup
}

func writeFlags(w io.Writer, heading string, flags []cli.Flag) {
	if len(flags) > 0 {
		fmt.Fprintf(w, "\n%s:\n", heading)
	}
	for _, flag := range flags {
		fmt.Fprintf(w, "   %s\n", flag)
	}
}
