package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/collection/contents"
	"portolan/internal/review/gates"
)

func checkCommand() *command {
	return &command{
		name: "check", args: "[COLLECTION] [FILE|NAME=FILE]...", summary: "Run the gates, and publish nothing",
		details: "With no file it checks the current version, and with no collection that of each.\n" +
			"A file that has no asset's name, and is not given one, stands for all the rows. It exits with 1 if a gate fails.",
		example: "portolan check parks export.gpkg",
		flags:   inputFlags(),
		run:     runCheck,
	}
}

type checkFailure struct {
	Collection backend.CollectionID `json:"collection"`
	gates.Failure
}

type checkData struct {
	Checked  []backend.CollectionID `json:"checked"`
	Failures []checkFailure         `json:"failures"`
}

func runCheck(s *session) (result, error) {
	input, err := s.inputOptions()
	if err != nil {
		return result{}, err
	}
	if err := s.openWorkspace(); err != nil {
		return result{}, err
	}
	data := &checkData{[]backend.CollectionID{}, []checkFailure{}}
	switch len(s.args) {
	case 0:
		err = s.checkAll(data)
	case 1:
		err = s.checkCurrent(data, collectionOf(s.args[0]))
	default:
		id := collectionOf(s.args[0])
		err = s.withDraft(id, s.args[1:], input, func(draft *contents.Version) error { return s.check(data, id, draft) })
	}
	if err != nil {
		return result{}, err
	}
	if len(data.Failures) > 0 {
		err = fault.Errorf(gates.ErrFailed, "%s failed", words.Count(len(data.Failures), "gate"))
	}
	return result{data, data.print}, err
}

func (s *session) checkAll(data *checkData) error {
	ids, err := s.collections()
	if err != nil {
		return err
	}
	for _, id := range s.config.Configured() {
		if !slices.Contains(ids, id) {
			s.printer.Warn("the config has gates or a key that apply to nothing: " + words.UnknownCollection(id, ids))
		}
	}
	var failures []error
	for _, id := range ids {
		version, err := contents.Read(s.ctx, s.workspace, id, "")
		if errors.Is(err, backend.ErrNotFound) {
			continue // The table has no version.
		}
		if err == nil {
			err = s.check(data, id, version)
			version.Close()
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (s *session) checkCurrent(data *checkData, id backend.CollectionID) error {
	version, err := contents.Read(s.ctx, s.workspace, id, "")
	if err != nil {
		return err
	}
	defer version.Close()
	return s.check(data, id, version)
}

// check runs a collection's gates on a version, and adds the outcome to data.
func (s *session) check(data *checkData, id backend.CollectionID, version *contents.Version) error {
	if version.Unreleased {
		s.printer.Warn(fmt.Sprintf("an engine has written to %s, and those rows are not checked; "+
			"'portolan release %[1]s --dry-run' checks them", id))
	}
	rules, err := contents.RulesOf(s.config, id)
	if err != nil {
		return err
	}
	failures, err := version.Failures(s.ctx, rules)
	if version.Applies(rules) {
		data.Checked = append(data.Checked, id)
	}
	for _, f := range failures {
		data.Failures = append(data.Failures, checkFailure{id, f})
	}
	return err
}

func (d *checkData) print(p *output.Printer) {
	if len(d.Checked) == 0 {
		p.Linef("No gates apply; declare some, as with 'portolan config set gates.min_rows 1'.")
	}
	lines := map[backend.CollectionID][]string{}
	for _, f := range d.Failures {
		lines[f.Collection] = append(lines[f.Collection], f.Lines()...)
	}
	for _, id := range d.Checked {
		if lines[id] == nil {
			p.Linef("%s passes its gates.", id)
		} else {
			p.Linef("%s fails:\n%s", id, strings.Join(lines[id], "\n"))
		}
	}
}
