package app

import (
	"slices"
	"strings"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/config"
)

// completeFlag ends a command line that asks what may come next.
const completeFlag = "--generate-bash-completion"

// Each script sends the words before the cursor, and "-" if an option is being typed.
var completionScripts = map[string]string{
	"bash": `_portolan() {
  local word=${COMP_WORDS[COMP_CWORD]} dash=() choice
  [[ $word == -* ]] && dash=(-)
  COMPREPLY=()
  while IFS= read -r choice; do
    [[ $choice == "$word"* ]] && COMPREPLY+=("$(printf %q "$choice")")
  done < <("${COMP_WORDS[@]:0:COMP_CWORD}" "${dash[@]}" ` + completeFlag + ` 2>/dev/null)
  return 0
}
complete -o default -F _portolan portolan`,
	"zsh": `#compdef portolan
_portolan() {
  local -a choices dash
  [[ $PREFIX == -* ]] && dash=(-)
  choices=(${(f)"$(${words[1,CURRENT-1]} $dash ` + completeFlag + ` 2>/dev/null)"})
  compadd -a choices || _files
}
compdef _portolan portolan`,
	"fish": `function __portolan_choices
  set -l words (commandline -opc)
  string match -q -- '-*' (commandline -ct); and set -a words -
  $words ` + completeFlag + ` 2>/dev/null
end
complete -c portolan -a '(__portolan_choices)'`,
}

func completionCommand() *command {
	return &command{
		name: "completion", args: "bash|zsh|fish",
		summary: "Print a script that completes commands, collections and versions",
		example: "source <(portolan completion bash)",
		run: func(s *session) (result, error) {
			script, known := completionScripts[s.args[0]]
			if !known {
				return result{}, s.usagef("there is no completion for %q; choose bash, zsh or fish", s.args[0])
			}
			return result{map[string]string{"script": script}, func(p *output.Printer) { p.Linef("%s", script) }}, nil
		},
	}
}

// complete prints the words that may follow, one to a line. Where it prints none,
// the shell offers file names.
func (s *session) complete(words []string) {
	s.printer.Quiet = true
	option := len(words) > 0 && words[len(words)-1] == "-"
	if option {
		words = words[:len(words)-1]
	}
	l, err := parseLine(words)
	if err != nil {
		return
	}
	var choices []string
	switch {
	case option:
		choices = optionsOf(l)
	case len(l.command.subcommands) > 0:
		choices = names(l.command.subcommands)
	default:
		choices = s.argumentsOf(l)
	}
	for _, choice := range choices {
		s.printer.Linef("%s", choice)
	}
}

func optionsOf(l line) (options []string) {
	for _, flag := range slices.Concat(l.command.flags, globalFlags()) {
		options = append(options, "--"+flag.Names()[0])
	}
	return append(options, "--help")
}

func (s *session) argumentsOf(l line) []string {
	expected := strings.Fields(l.command.args)
	if len(l.args) >= len(expected) {
		return nil
	}
	next := strings.Trim(expected[len(l.args)], "[].")
	switch {
	case next == "KEY" && l.path[0] == "config":
		var keys []string
		for _, setting := range config.Settings {
			keys = append(keys, setting.Key)
		}
		return keys
	case next == "bash|zsh|fish":
		return strings.Split(next, "|")
	case next == "VERSION" || strings.HasPrefix(next, "COLLECTION"):
		return s.namesInCatalog(l, next)
	}
	return nil
}

// namesInCatalog returns the versions or the collections that may be the next argument.
// Completion shows no errors, so a catalog that cannot be read has none.
func (s *session) namesInCatalog(l line, next string) (choices []string) {
	if err := s.findCatalog(l.value("catalog"), false); err != nil {
		return nil
	}
	if err := s.openBackend(); err != nil {
		return nil
	}
	if next == "VERSION" {
		versions, _ := s.backend.ListVersions(s.ctx, backend.CollectionID(l.args[0]))
		for _, v := range versions {
			choices = append(choices, v.Number)
		}
		return choices
	}
	ids, _ := s.collections()
	for _, id := range ids {
		choices = append(choices, string(id))
	}
	return choices
}
