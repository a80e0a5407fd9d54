package app

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/internal/base/words"
)

// line is a command line taken apart. Flags may be anywhere in it, and urfave/cli
// reads them only before the first argument.
type line struct {
	command     *command
	path        []string // These are the words that name the command.
	flags       []string // Each flag is joined to its value, as one word.
	args        []string
	help        bool // The word "help" stood before the command.
	showVersion bool
}

// parseLine reads on past a mistake, so that a --json after it is still seen, and
// returns the first.
func parseLine(words []string) (line, error) {
	l := line{command: rootCommand()}
	var mistake error
	valued := valuedFlags(l.command)
	flagsEnded := false
	for i := 0; i < len(words); i++ {
		word, rest := words[i], words[i+1:]
		name := strings.TrimLeft(word, "-")
		var err error
		switch {
		case word == "--" && !flagsEnded:
			flagsEnded = true
		case flagsEnded || !isFlag(word):
			err = l.addWord(word)
		case name == "version" && len(l.path) == 0 && (len(rest) == 0 || !strings.Contains(rest[0], ".")):
			// With a number after it, it would be publish's flag, ahead of the command.
			l.showVersion = true
		case !valued[name] || l.isSwitch(word, rest):
			l.flags = append(l.flags, word)
		case len(rest) == 0:
			err = &usageError{message: fmt.Sprintf("%s needs a value", word), command: l.name()}
		default:
			l.flags = append(l.flags, word+"="+rest[0])
			i++
		}
		if mistake == nil {
			mistake = err
		}
	}
	return l, mistake
}

// isFlag is false of a bare dash, and of a negative number.
func isFlag(word string) bool {
	name := strings.TrimLeft(word, "-")
	return name != word && name != "" && (name[0] < '0' || name[0] > '9')
}

// isSwitch reports whether a flag takes no value here, though it does in another command. There
// are two such flags: -y means --yes or names a column, and --remote is verify's or init's.
func (l *line) isSwitch(word string, rest []string) bool {
	if len(l.path) == 0 {
		return word == "-y" || (word == "--remote" && slices.Contains(rest, "verify") && !slices.Contains(rest, "init"))
	}
	takesValue, known := valuedFlags(l.command)[strings.TrimLeft(word, "-")]
	if !known {
		return word == "-y"
	}
	return !takesValue
}

func (l *line) addWord(word string) error {
	choices := names(l.command.subcommands)
	chosen := slices.Index(choices, word)
	switch {
	case len(choices) == 0:
		l.args = append(l.args, word)
	case word == "help" || word == "h":
		l.help = true
	case chosen >= 0:
		l.command = l.command.subcommands[chosen]
		l.path = append(l.path, word)
	default:
		message := fmt.Sprintf("there is no command %q; the nearest are: %s", word, words.Nearest(word, choices))
		return &usageError{message: message, command: l.name()}
	}
	return nil
}

// valuedFlags says of each flag of a command, and of those below it, whether it takes a value. A name
// should mean the same in every command, because it may come before the command does.
func valuedFlags(c *command) map[string]bool {
	valued := map[string]bool{}
	var add func(*command)
	add = func(c *command) {
		for _, flag := range c.flags {
			for _, name := range flag.Names() {
				valued[name] = valued[name] || flag.(cli.DocGenerationFlag).TakesValue()
			}
		}
		for _, sub := range c.subcommands {
			add(sub)
		}
	}
	add(&command{flags: globalFlags(), subcommands: []*command{c}})
	return valued
}

func (l *line) name() string { return strings.Join(l.path, " ") }

// value returns the last value that a flag was given, or "true" for a bare one.
func (l *line) value(name string) string {
	for _, flag := range slices.Backward(l.flags) {
		given, value, hasValue := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		if given != name {
			continue
		}
		if !hasValue {
			return "true"
		}
		return value
	}
	return ""
}

// wantsJSON is known before the flags are checked, so that wrong usage is JSON too.
func (l *line) wantsJSON() bool {
	asked, _ := strconv.ParseBool(l.value("json")) // A wrong value is reported with the other flags.
	return asked || l.value("format") == "json"
}

func (l *line) wantsHelp() bool { return l.help || l.value("help") != "" || l.value("h") != "" }
