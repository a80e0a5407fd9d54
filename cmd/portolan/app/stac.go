package app

import (
	"maps"
	"strings"

	"portolan/cmd/portolan/internal/output"
	"portolan/internal/site/stacdoc"
	"portolan/stac"
)

func stacCommand() *command {
	return &command{
		name: "stac", args: "COLLECTION[@VERSION]", summary: "Print a version's table:* and iceberg:* STAC fields",
		example: "portolan stac parks@1.0.0",
		run:     runSTAC,
	}
}

func runSTAC(s *session) (result, error) {
	id, r, err := s.pinnedRelease()
	if err != nil {
		return result{}, err
	}
	document, err := stac.Collection{ID: id}.Document(r, nil)
	if err != nil {
		return result{}, err
	}
	fields, err := stacdoc.Decode(document)
	maps.DeleteFunc(fields, func(key string, _ any) bool {
		return !strings.HasPrefix(key, "table:") && !strings.HasPrefix(key, "iceberg:")
	})
	return result{fields, func(p *output.Printer) { p.JSON(fields) }}, err
}
