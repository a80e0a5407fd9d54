package app_test

import (
	"context"
	"strings"
	"testing"

	"portolan/cmd/portolan/app"
)

func runUntil(ctx context.Context, args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	code = app.Run(ctx, append([]string{"portolan"}, args...), nil, &out, &errOut)
	return code, out.String(), errOut.String()
}

func TestSurfaceOfCommandsAndFlags(t *testing.T) {
	now := facts{}
	for queue := []string{"portolan"}; len(queue) > 0; queue = queue[1:] {
		code, help, said := runUntil(t.Context(), append(strings.Fields(queue[0])[1:], "--help")...)
		if code != 0 {
			t.Fatalf("%s --help: %s", queue[0], said)
		}
		queue = append(queue, now.addHelp(queue[0], help)...)
	}
	compare(t, "flags.txt", now)
}

// addHelp adds what a command's help lists, and returns the commands below it.
func (f facts) addHelp(command, help string) (below []string) {
	var section string
	for line := range strings.Lines(help) {
		entry, _, _ := strings.Cut(strings.TrimSpace(line), "  ")
		switch {
		case entry == "":
		case line[0] != ' ':
			section = entry
		case section == "COMMANDS:" && strings.HasSuffix(entry, ":"):
			// This is the heading of a group of commands.
		case section == "COMMANDS:":
			for name := range strings.SplitSeq(entry, ", ") {
				if f.add(command, name); !strings.HasPrefix(entry, "help,") {
					below = append(below, command+" "+name)
				}
			}
		case strings.HasSuffix(section, "OPTIONS:") && entry[0] == '-':
			f.addFlag(command, entry)
		}
	}
	return below
}

// addFlag reads an entry such as "--message TEXT, -m TEXT".
func (f facts) addFlag(command, entry string) {
	entry, _, repeats := strings.Cut(entry, " [ ")
	var first string
	for form := range strings.SplitSeq(entry, ", ") {
		name, _, valued := strings.Cut(form, " ")
		switch {
		case first != "":
			f.add(command, name, "means", first)
			continue
		case valued:
			f.add(command, name, "VALUE")
		default:
			f.add(command, name)
		}
		if first = name; repeats {
			f.add(command, name, "repeats")
		}
	}
}

func TestWhatBreaksTheCommandLine(t *testing.T) {
	const help = `COMMANDS:
   list  List them

OPTIONS:
   --message TEXT, -m TEXT          say why
   --remove NAME [ --remove NAME ]  leave it out
   --force                          do it anyway
`
	checkEdits(t, help, func(text string) facts {
		f := facts{}
		f.addHelp("portolan", text)
		return f
	}, []edit{
		{"list  ", "list, ls  ", false},
		{"--force ", "--force, -f ", false},
		{"--message TEXT", "--message WHY", false},
		{"say why", "explain\n   --new  more", false},
		{"list  ", "ls  ", true},
		{", -m TEXT", "", true},
		{" [ --remove NAME ]", "", true},
		{"--force ", "--force LEVEL ", true},
		{"--message TEXT, -m TEXT", "--message, -m", true},
		{"--force", "--forced", true},
	})
}
