package app

import (
	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
)

const correctTermsFlag = "correct-terms"

// runCorrectTerms is publish with --correct-terms. Its arguments after the collection are versions.
func runCorrectTerms(s *session) (result, error) {
	for _, flag := range publishCommand().flags {
		name := flag.Names()[0]
		if name != correctTermsFlag && s.flags.IsSet(name) {
			return result{}, s.usagef("--correct-terms makes no version, so it cannot go with --%s", name)
		}
	}
	numbers := s.args[1:]
	for _, number := range numbers {
		if !isNumber(number) && !ledger.IsDate(number) {
			return result{}, s.usagef("--correct-terms takes versions, and %q is none; publish files by themselves", number)
		}
	}
	corrector, err := opened[backend.TermsCorrector](s)
	if err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	corrected, err := corrector.CorrectTerms(s.ctx, id, numbers)
	if !stands(err) {
		return result{}, err
	}
	data := struct {
		Collection backend.CollectionID `json:"collection"`
		Corrected  []string             `json:"corrected"`
	}{id, orEmpty(corrected)}
	return result{data, func(p *output.Printer) {
		if len(corrected) == 0 {
			p.Linef("Nothing has changed: those versions of %s have its present terms.", id)
			return
		}
		p.Linef("Corrected the terms of %s %s.", id, words.Few(corrected))
	}}, err
}
