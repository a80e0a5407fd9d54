package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/review/gates"
)

// usageError is a command line that is wrong in itself.
type usageError struct{ message, command string }

func (e *usageError) Error() string {
	return fmt.Sprintf("%s; see '%s'", e.message, strings.Join(strings.Fields("portolan "+e.command+" --help"), " "))
}

func (s *session) usagef(format string, args ...any) error {
	return &usageError{message: fmt.Sprintf(format, args...), command: s.name}
}

func (s *session) usageError(_ *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	switch {
	case !unknown:
		return s.usagef("%v", err)
	case len(name) == 1:
		return s.usagef("there is no option -%s here", name)
	}
	return s.usagef("there is no option --%s here", name)
}

// envelope is the one object that --json prints.
type envelope struct {
	Success bool      `json:"success"`
	Command string    `json:"command"`
	Data    any       `json:"data"`
	Errors  []failure `json:"errors,omitempty"`
}

type failure struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// errorTypes is in order of precedence. Scripts rely on the names.
var errorTypes = []struct {
	family error
	name   string
}{
	{backend.ErrPostAdd, "post_add_failed"},
	{context.Canceled, "interrupted"},
	{errDrift, "drift"},
	{gates.ErrFailed, "gate_failed"},
	{errOutdated, "outdated"},
	{backend.ErrNewerFormat, "newer_format"},
	{backend.ErrDamaged, "damaged"},
	{backend.ErrConflict, "conflict"},
	{backend.ErrUnsupported, "unsupported"},
	{backend.ErrInvalid, "invalid"},
	{backend.ErrNotFound, "not_found"},
	{fs.ErrPermission, "permission_denied"},
}

func classify(err error) (f failure, code int) {
	if _, wrong := errors.AsType[*usageError](err); wrong {
		return failure{"usage", err.Error()}, 2
	}
	f = failure{"error", err.Error()}
	for _, t := range errorTypes {
		if errors.Is(err, t.family) {
			f.Type = t.name
			break
		}
	}
	_, inRename := errors.AsType[*os.LinkError](err)
	_, inFile := errors.AsType[*fs.PathError](err)
	switch {
	case f.Type == "interrupted":
		f.Message = "interrupted; nothing was left half done, so the command can be run again"
	case errors.Is(err, context.Canceled):
		f.Message = "interrupted after the change was made; publish again, or run 'portolan sync', to bring STAC and the " +
			"remote up to date"
	case (inFile || inRename) && !strings.Contains(f.Message, "; "):
		f.Message += systemRemedy(err)
	}
	return f, 1
}

// systemRemedy gives the next step for an error of the file system.
func systemRemedy(err error) string {
	switch {
	case durable.IsInUse(err):
		return "; close any program that has the file open, and check that you may read and write there"
	case errors.Is(err, fs.ErrPermission) || durable.IsReadOnly(err):
		return "; check that you may read and write there"
	case durable.IsFull(err):
		return "; free some space, and run the command again"
	case durable.IsNotFolder(err):
		return "; a file is where a folder must be, so move it or choose another path"
	}
	return ""
}

// report prints the command's result and its error, and returns the exit code.
func (s *session) report(err error) (code int) {
	s.printer.EndProgress()
	out := envelope{Success: err == nil, Command: s.name, Data: s.result.data}
	if err != nil {
		var f failure
		f, code = classify(err)
		out.Errors = []failure{f}
		out.Data = dataOfFailure(out.Data, err)
	}
	if s.json && out.Data != nil { // Help has no data, and is always text.
		s.printer.JSON(out)
		out.Errors = nil
	} else if s.result.text != nil {
		s.result.text(s.printer)
	}
	for _, f := range out.Errors {
		s.printer.Error(f.Message)
	}
	if err := s.printer.Failure(); err != nil {
		s.printer.Error("the result could not be printed: " + err.Error())
		return max(code, 1)
	}
	return code
}

// dataOfFailure returns a failed command's data, or else the gates or the guards that refused it.
// It adds any features that conflict.
func dataOfFailure(data any, err error) any {
	if refusal, ok := errors.AsType[*gates.Refusal](err); ok && data == nil {
		data = map[string]any{"failures": refusal.Failures}
	}
	if refusal, ok := errors.AsType[*backend.Refusal](err); ok && data == nil {
		data = map[string]any{"guards": refusal.Objections}
	}
	if data == nil {
		data = struct{}{}
	}
	conflict, ok := errors.AsType[*backend.ConflictError](err)
	if !ok {
		return data
	}
	fields := map[string]any{}
	text, _ := json.Marshal(data) // It is an object, which was about to be printed.
	_ = json.Unmarshal(text, &fields)
	fields["conflicts"] = newConflicts(conflict.Conflicts)
	return fields
}

// stands reports whether a change was made, though its hook may have failed.
func stands(err error) bool { return err == nil || errors.Is(err, backend.ErrPostAdd) }
