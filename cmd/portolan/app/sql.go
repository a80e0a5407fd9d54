package app

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
	"portolan/internal/repo/clients"
	"portolan/internal/repo/statements"
	"portolan/internal/server"
)

func sqlCommand() *command {
	return &command{
		name: "sql", args: "[STATEMENTS]", summary: "Run statements on branches, tags and namespaces, or release",
		details: "With no statements and no file, it reads them from a prompt or a pipe. HELP lists them.\n" +
			"A script is checked whole before it runs, and stops at the first statement that fails.",
		example: `portolan sql "CREATE BRANCH dev FROM main; LIST REFERENCES"`,
		flags:   []cli.Flag{stringFlag("file", "read the statements from `FILE`")},
		run:     runSQL,
	}
}

type sqlData struct {
	Results []*statements.Result `json:"results"`
}

func runSQL(s *session) (result, error) {
	if len(s.args) > 0 && s.flags.IsSet("file") {
		return result{}, s.usagef("give statements or --file, and not both")
	}
	run := &statements.Session{
		Connect: func(ctx context.Context, address string, options map[string]string) (statements.Target, error) {
			return server.Connect(ctx, address, os.Getenv("PORTOLAN_TOKEN"), options)
		},
	}
	b, err := s.openRepo()
	run.NoCatalog = err
	if s.workspace != nil {
		run.Releaser = clients.Releaser{Main: s.workspace.Main, Repo: s.repo}
	}
	if err == nil { // Without a catalog, CONNECT still works.
		run.Catalog, run.Ref = statements.Local{Repo: s.repo}, s.refInUse()
		defer func() { _ = s.leaveDeleted(b) }()
	}
	if len(s.args) == 0 && !s.flags.IsSet("file") && !s.json && output.IsTerminal(s.stdin) {
		return result{}, s.prompt(run)
	}
	script, source, err := s.script()
	if err != nil {
		return result{}, err
	}
	parsed, err := statements.Parse(script)
	if err != nil {
		return result{}, fmt.Errorf("%s%w", source, err)
	}
	results, err := s.runStatements(run, parsed)
	return result{sqlData{results}, func(p *output.Printer) { printResults(p, results) }}, err
}

// script returns the statements, and how an error in them starts.
func (s *session) script() (script, source string, err error) {
	var data []byte
	file := s.flags.String("file")
	switch {
	case len(s.args) > 0:
		return s.args[0], "", nil
	case s.flags.IsSet("file") && file != "-":
		data, err = textfile.Read(file, limits.ScriptBytes)
		if errors.Is(err, fs.ErrNotExist) {
			err = fault.Errorf(backend.ErrNotFound, "%s: there is no such file; check the path", file)
		}
		return string(data), file + ": ", err
	case s.stdin == nil:
		return "", "", s.usagef("sql needs STATEMENTS or --file")
	}
	data, err = io.ReadAll(io.LimitReader(s.stdin, limits.ScriptBytes+1))
	if len(data) > limits.ScriptBytes {
		err = fault.Errorf(backend.ErrInvalid,
			"the statements are longer than the limit of %d MiB; split them", limits.ScriptBytes>>20)
	} else if err == nil {
		data, err = textfile.Decode(data)
	}
	return string(data), "", err
}

func (s *session) runStatements(run *statements.Session, parsed []statements.Statement) ([]*statements.Result, error) {
	results := []*statements.Result{}
	for i, statement := range parsed {
		r, err := run.Run(s.ctx, statement)
		if r != nil {
			results = append(results, r)
		}
		if err != nil && len(parsed) > 1 {
			err = fmt.Errorf("statement %d, %s: %w", i+1, statement.Name, err)
		}
		if err != nil || run.Exited {
			return results, err
		}
	}
	return results, nil
}

// prompt runs each statement as soon as it is whole, and goes on after an error.
func (s *session) prompt(run *statements.Session) error {
	lines := make(chan string)
	go func() { // Reading cannot be interrupted, but waiting for it can.
		defer close(lines)
		for scanner := bufio.NewScanner(s.stdin); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	for pending := ""; !run.Exited; {
		label := output.Clip(cmp.Or(run.Ref, backend.DefaultBranch), 24)
		if pending != "" {
			label = "..."
		}
		fmt.Fprintf(s.printer.Err, "%s> ", label)
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case line, more := <-lines:
			pending += line + "\n"
			if !more {
				fmt.Fprintln(s.printer.Err)
				return nil
			}
		}
		parsed, err := statements.Parse(pending)
		wrong, ok := errors.AsType[*statements.SyntaxError](err)
		if ok && wrong.Incomplete {
			continue
		}
		pending = ""
		if err == nil {
			var results []*statements.Result
			results, err = s.runStatements(run, parsed)
			printResults(s.printer, results)
		}
		if err != nil {
			s.printer.Error(err.Error())
		}
	}
	return nil
}

func printResults(p *output.Printer, results []*statements.Result) {
	for _, r := range results {
		if r.Message != "" {
			p.Linef("%s", r.Message)
			continue
		}
		t := output.NewTable(r.Columns...)
		for _, row := range r.Rows {
			cells := make([]string, len(r.Columns))
			for i, column := range r.Columns {
				cells[i] = cellOf(row[column])
			}
			t.Add(output.Plain, cells...)
		}
		p.Table(t)
	}
}

func cellOf(value any) string {
	switch value := value.(type) {
	case nil:
		return "-"
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	case map[string]string:
		data, _ := json.Marshal(value) // A map of strings cannot fail.
		return string(data)
	}
	return fmt.Sprint(value)
}
