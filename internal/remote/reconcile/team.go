package reconcile

import (
	"encoding/json"
	"maps"
	"path"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
	"portolan/internal/site/about"
)

// To its remote, a team is one catalog. Its members share their settings and descriptions, and so they must
// also share what was last agreed of those. A member would otherwise take the remote's older value for an edit.

// settingPrefix, with a key after it, names the edit of a setting.
const settingPrefix = "the setting "

// Recall returns the catalog's remote for Agreed and SetAgreed alone. It connects to nothing.
func Recall(settings *config.Config) (*Sides, error) {
	at, err := store.ParseAddress(settings.Get(config.Remote), settings.Root)
	if err != nil {
		return nil, err
	}
	return &Sides{&target.Remote{Config: settings, Address: at}}, nil
}

// isTeams reports whether a team shares the thing that an edit names.
func (r Sides) isTeams(name string) bool {
	if key, isSetting := strings.CutPrefix(name, settingPrefix); isSetting {
		source := r.Config.Lookup(key).Source
		return source != "environment" && source != ".env"
	}
	return strings.HasSuffix(name, layout.Metadata)
}

// Agreed returns what was last agreed of a collection's settings and descriptions, or with no name of
// the catalog's. It is empty if nothing was.
func (r Sides) Agreed(id backend.CollectionID) (string, error) {
	agreed := map[string]string{}
	if err := readState(r.agreedFile(id), &agreed); err != nil {
		return "", err
	}
	maps.DeleteFunc(agreed, func(name, _ string) bool { return !r.isTeams(name) })
	if len(agreed) == 0 {
		return "", nil
	}
	text, err := json.Marshal(agreed)
	return string(text), err
}

// SetAgreed takes in what Agreed returned to a colleague.
func (r Sides) SetAgreed(id backend.CollectionID, text string) error {
	agreed := map[string]string{}
	if err := readState(r.agreedFile(id), &agreed); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), &agreed); err != nil {
		return err
	}
	return writeState(r.agreedFile(id), agreed)
}

// baseOf returns the fields of a document that this catalog is not taken to have edited. A member's
// document repeats the team's description, which colleagues have uploaded in states that it never saw.
// Writing the document afresh puts those fields right, whichever side they are taken from.
func (r Sides) baseOf(document string, was, ours map[string]any) map[string]any {
	if r.Config.TeamAddress() == "" {
		return was
	}
	dir := strings.TrimSuffix(strings.TrimSuffix(document, path.Base(document)), "/")
	description, _ := about.Read(r.Config.Root, backend.CollectionID(dir)) // The upload reports a mistake.
	if path.Base(document) == layout.Catalog {
		var own about.About
		own.Title, own.Description = description.Title, description.Description
		description = own
	}
	for _, field := range description.Fields() {
		was[field] = ours[field]
	}
	return was
}
