package mirror

import (
	"context"
	"encoding/json"
	"strconv"

	"portolan/backend"
	"portolan/internal/about"
	"portolan/internal/config"
	"portolan/internal/fault"
	"portolan/internal/store"
	"portolan/internal/versionsfile"
)

const (
	settingsKey    = "settings.json"
	settingsFormat = 1
)

// settings are what a clone needs beyond the table. They are listed one by one, so
// that no hook and no secret can travel with them.
type settings struct {
	Format       int               `json:"format"`
	PublicURL    string            `json:"public_url,omitempty"`
	CurrentFiles bool              `json:"current_files"`
	Metadata     map[string]string `json:"metadata"` // each metadata.yaml, by its folder
}

func (u *upload) putSettings(ctx context.Context, table store.Store) (err error) {
	s := settings{Format: settingsFormat, PublicURL: u.publicURL, CurrentFiles: u.currentFiles}
	if s.Metadata, err = about.Export(u.config.Root, u.id); err != nil {
		return err
	}
	data, err := versionsfile.Encode(s)
	if err != nil {
		return err
	}
	return store.WriteIfChanged(ctx, table, settingsKey, data)
}

// ImportSettings gives a catalog the metadata files that it lacks from a remote
// table's folder, and if whole is true the remote's own settings as well.
func ImportSettings(ctx context.Context, table store.Store, into *config.Config, id backend.CollectionID, whole bool) error {
	data, err := store.ReadOptional(ctx, table, settingsKey)
	if err != nil || data == nil {
		return err
	}
	var s settings
	if err := json.Unmarshal(data, &s); s.Format > settingsFormat {
		return fault.Errorf(backend.ErrNewerFormat, "%s is in format %d, and this release reads up to %d; upgrade portolan",
			table.Location(settingsKey), s.Format, settingsFormat)
	} else if err != nil {
		return fault.Errorf(backend.ErrDamaged, "%s cannot be read (%w); ask its publisher to run 'portolan sync'", table.Location(settingsKey), err)
	}
	if err := about.Import(into.Root, id, s.Metadata); err != nil || !whole {
		return err
	}
	if s.PublicURL != "" {
		err = into.Set(config.PublicURL, s.PublicURL)
	}
	if !s.CurrentFiles && err == nil {
		err = into.Set(config.CurrentFiles, strconv.FormatBool(s.CurrentFiles))
	}
	return err
}
