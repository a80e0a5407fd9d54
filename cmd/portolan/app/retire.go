package app

import (
	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/cmd/portolan/internal/output"
)

func retireCommand() *command {
	return &command{
		name: "retire", args: "COLLECTION", summary: "Deprecate a collection, and name its successor",
		details: "Its versions can still be pulled, with a warning. It takes no new ones.",
		example: `portolan retire parks -m "Merged into green space" --successor green-space`,
		flags: []cli.Flag{
			reasonFlag(), stringFlag("successor", "send consumers to `COLLECTION`"), boolFlag("undo", "reopen the collection"),
		},
		run: runRetire,
	}
}

func runRetire(s *session) (result, error) {
	successor := collectionOf(s.flags.String("successor"))
	var retirement *backend.Retirement
	if !s.flags.Bool("undo") {
		reason, err := s.reason()
		if err != nil {
			return result{}, err
		}
		retirement = &backend.Retirement{Reason: reason, Successor: successor}
	} else if s.flags.IsSet("successor") {
		return result{}, s.usagef("--undo takes no successor")
	}
	curator, err := opened[backend.Curator](s)
	if err != nil {
		return result{}, err
	}
	id := collectionOf(s.args[0])
	err = curator.Retire(s.ctx, id, retirement)
	if !stands(err) {
		return result{}, err
	}
	data := struct {
		Collection backend.CollectionID `json:"collection"`
		Retired    bool                 `json:"retired"`
		Successor  *string              `json:"successor"`
	}{id, retirement != nil, orNull(string(successor))}
	return result{data, func(p *output.Printer) {
		if data.Retired {
			p.Linef("Retired %s. Its versions can still be pulled.", id)
		} else {
			p.Linef("%s is not retired.", id)
		}
	}}, err
}
