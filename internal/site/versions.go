package site

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/site/tree"
	"portolan/internal/site/versionsfile"
)

// AssetsKey returns the file that holds a version's long list of assets.
func AssetsKey(snapshot int64) string {
	return fmt.Sprintf("%s/assets/%d.json", layout.VersionsDir, snapshot)
}

// VersionsFile returns versions.json, and writes the asset lists that it links to.
func (s *Site) VersionsFile(ctx context.Context, v *View, at Placement, t *tree.Tracker) ([]byte, error) {
	// This file makes a version public, so the terms must be in order before it is written.
	if _, err := s.describe(ctx, v.ID); err != nil {
		return nil, err
	}
	if err := s.settleTerms(ctx, v); err != nil {
		return nil, err
	}
	doc := versionsfile.Document{
		SpecVersion:    versionsfile.SpecVersion,
		CurrentVersion: v.CurrentNumber(),
		Versions:       []versionsfile.Entry{},
		Rollbacks:      v.Rollbacks,
		Retired:        v.Marks.Retirement(),
		Marks:          v.Marks,
	}
	if at.TableDir != "" {
		doc.MetadataHref = at.TableDir + "/" + layout.MetadataKey(at.Iceberg.MetadataLocation)
	}
	inline := inlineVersions(v.Versions[s.firstInFull(v):])
	for _, version := range v.Versions {
		entry, err := s.entryOf(ctx, v, version, at, t, version.Current || inline[version.SnapshotID])
		if err != nil {
			return nil, err
		}
		doc.Versions = append(doc.Versions, entry)
		if version.Incremental {
			doc.SpecVersion = versionsfile.IncrementalSpecVersion
		}
	}
	for _, e := range v.Ledger {
		if !e.Kept() {
			removed := versionsfile.Removed{Version: e.Version, SnapshotID: e.Snapshot, State: e.State}
			removed.Created.Time = time.UnixMilli(e.Created).UTC()
			if e.State == ledger.Purged {
				removed.Reason = e.Reason
			}
			doc.Removed = append(doc.Removed, removed)
		}
	}
	index, err := doc.Text()
	v.index = index
	return index, err
}

// inlineVersions returns the snapshots of the versions whose lists of assets are short enough for their entries.
func inlineVersions(versions []backend.Version) map[int64]bool {
	inline := map[int64]bool{}
	room := versionsfile.InlineTotal
	for _, v := range slices.Backward(versions) {
		isShort := v.AssetCount <= versionsfile.InlineAssets && !v.Incremental
		if isShort {
			room -= v.AssetCount
		}
		inline[v.SnapshotID] = isShort && room >= 0
	}
	return inline
}

func (s *Site) entryOf(
	ctx context.Context, v *View, version backend.Version, at Placement, t *tree.Tracker, inline bool,
) (versionsfile.Entry, error) {
	entry := versionsfile.Entry{
		Version: version.Number, Created: versionsfile.Time{Time: version.Created}, Breaking: version.Breaking,
		Changes: append([]string{}, version.Changes...), Rows: version.Rows, SnapshotID: version.SnapshotID,
		Withdrawn: version.Withdrawn, WithdrawnReason: version.WithdrawnReason, SkippedGates: version.SkippedGates,
		Terms: new(v.terms[version.SnapshotID]), Incremental: version.Incremental, Redacted: version.Redacted,
	}
	if version.Message != "" {
		entry.Message = &version.Message
	}
	if version.Breaking {
		n, err := v.Notes(ctx, version)
		if err != nil {
			return entry, err
		}
		entry.Reasons = n.Reasons
	}
	if inline {
		var err error
		entry.Assets, err = s.assetsOf(ctx, v, version, at.TableDir)
		return entry, err
	}
	entry.AssetsHref = v.ID.Href(AssetsKey(version.SnapshotID))
	source := "in " + at.TableDir
	if version.Incremental { // A purge gives it other files.
		source += fmt.Sprintf(" after %d erasures", v.Marks.Erasures())
	}
	return entry, t.Put(ctx, AssetsKey(version.SnapshotID), source, !version.Incremental, func() ([]byte, error) {
		assets, err := s.assetsOf(ctx, v, version, at.TableDir)
		if err != nil {
			return nil, err
		}
		return json.Marshal(assets) // Only programs read this list, and it can be long.
	})
}

func (s *Site) assetsOf(
	ctx context.Context, v *View, version backend.Version, tableDir string,
) (versionsfile.Assets, error) {
	assets, err := v.Assets(ctx, version)
	if err != nil {
		return nil, err
	}
	sets, err := v.Sets(ctx, version)
	if err != nil {
		return nil, err
	}
	list := make(versionsfile.Assets, len(assets))
	for _, a := range assets {
		// The Python tool lists its README.md, but on a remote that is generated afresh.
		if !s.IsLocal() && a.Stored.Path == "" && layout.Generated(a.Name) {
			continue
		}
		listed := versionsfile.Asset{SHA256: a.SHA256, Size: a.Size, Href: v.ID.Href(a.Name), Set: sets[a.Name]}
		if a.Stored.Path != "" && tableDir != "" {
			listed.StoredHref = tableDir + "/" + a.Stored.Path
			if a.Tabular {
				file := cmp.Or(a.Converted, a.Stored)
				listed.Table = &versionsfile.Table{
					Href: tableDir + "/" + file.Path, SHA256: file.SHA256, Size: file.Size,
					TailSize: a.TailSize, TailSHA256: a.TailSHA256,
				}
			}
		}
		list[a.Name] = listed
	}
	return list, nil
}
