package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/base/textfile"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/state"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/versionsfile"
)

// document is a derived file that must agree with the table.
type document struct {
	name     string
	versions []string
	agrees   func([]byte) error // It returns what is wrong with the file.
}

// checkDocuments checks STAC and versions.json, in the catalog's folder or on the remote.
func (a *audit) checkDocuments(ctx context.Context) error {
	view, err := derive.View(ctx, a.ws, a.head)
	if isDamage(err) { // The check of the versions has reported that.
		return nil
	}
	if err != nil {
		return err
	}
	if a.remote == nil && a.head.OnlyPython() { // The Python tool's documents need not agree with the table.
		return nil
	}

	describing := func(name string, v backend.Version) document {
		return document{name, []string{v.Number}, func(data []byte) error { return documentAgrees(ctx, view, v, data) }}
	}
	index := func(data []byte) error { return a.indexAgrees(ctx, view, data) }
	documents := []document{
		{layout.Versions, a.head.Ledger.Kept().Numbers(), index},
		describing(layout.Collection, view.Current.Version),
	}
	latest := map[string]int64{} // The Python tool reused numbers.
	for _, entry := range view.Ledger {
		latest[entry.Version] = entry.Snapshot
	}
	for _, v := range view.Versions {
		if latest[v.Number] == v.SnapshotID {
			documents = append(documents, a.versionDocument(ctx, view, v))
		}
	}
	a.checked += len(documents)
	if err := parallel.Each(ctx, state.FilesAtOnce, documents, a.checkDocument); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil || a.remote == nil {
		return err
	}
	if err := a.checkRemoteHistory(ctx); err != nil {
		return err
	}
	return a.checkCurrentFiles(ctx, view)
}

// versionDocument also checks the version's terms, and the metadata that its document links to.
func (a *audit) versionDocument(ctx context.Context, view *site.View, v backend.Version) document {
	return document{layout.VersionDocument(v.Number), []string{v.Number}, func(data []byte) error {
		if err := documentAgrees(ctx, view, v, data); err != nil {
			return err
		}
		recorded := stacdoc.ParseTerms(view.RecordedTerms[v.SnapshotID])
		stated := stacdoc.TermsOf(data)
		if recorded.Licensed() && (stated.License != recorded.License || stated.Attribution != recorded.Attribution) {
			return errors.New("it does not state the terms that the version was released under")
		}
		var doc described
		_ = json.Unmarshal(data, &doc) // It has just been read.
		pinned, linked := doc.Assets[stacdoc.IcebergKey]
		if !linked { // An earlier release wrote it.
			return nil
		}
		return a.checkDocument(ctx, document{layout.VersionMetadata(v.Number), []string{v.Number}, func(data []byte) error {
			if pinned.Checksum != sha256Multihash+digest.Bytes(data) {
				return errors.New("it does not have the checksum in the version's document")
			}
			return nil
		}})
	}}
}

func (a *audit) checkDocument(ctx context.Context, d document) error {
	key := a.id.Href(d.name)
	data, err := store.Read(ctx, a.root(), key)
	if errors.Is(err, fs.ErrNotExist) {
		a.reportDerived(key, missingFile, d.versions)
		return nil
	}
	if err != nil {
		return err
	}
	wrong := d.agrees(data)
	if wrong != nil && !isDamage(wrong) {
		a.reportDerived(key, wrong.Error(), d.versions)
	}
	return nil
}

func (a *audit) reportDerived(key, message string, versions []string) {
	problem := backend.Problem{File: a.root().Location(key), Message: message, Versions: versions, Derived: true}
	a.report(finding{problem, a.root(), store.File{Key: key, Size: unknown}})
}

func (a *audit) indexAgrees(ctx context.Context, view *site.View, data []byte) error {
	doc, err := versionsfile.Parse(data, "it")
	if err != nil {
		return errors.New("it is not a list of versions")
	}
	if doc.CurrentVersion != view.CurrentNumber() || len(doc.Versions) != len(view.Versions) {
		return fmt.Errorf("it has %d versions and is at %q, but the table has %d and is at %q",
			len(doc.Versions), doc.CurrentVersion, len(view.Versions), view.CurrentNumber())
	}
	for i, v := range view.Versions {
		entry := doc.Versions[i]
		same := entry.Version == v.Number && entry.SnapshotID == v.SnapshotID &&
			entry.Withdrawn == v.Withdrawn && entry.Rows == v.Rows
		if !same {
			return fmt.Errorf("its entry for %s is not as the table has it", v.Number)
		}
		wrong := a.assetsAgree(ctx, view, v, entry)
		// A repair deletes what is reported, so only a list at its own place is named.
		if wrong != nil && !isDamage(wrong) && entry.AssetsHref == a.id.Href(site.AssetsKey(v.SnapshotID)) {
			a.reportDerived(entry.AssetsHref, wrong.Error(), []string{v.Number})
		} else if wrong != nil {
			return wrong
		}
	}
	return nil
}

// assetsAgree returns what is wrong with an entry's list of assets, which may be a file of its own.
func (a *audit) assetsAgree(ctx context.Context, view *site.View, v backend.Version, entry versionsfile.Entry) error {
	listed, err := versionsfile.FetchAssets(ctx, a.root(), entry)
	if err != nil {
		return fmt.Errorf("the assets of %s cannot be read", v.Number)
	}
	assets, err := view.Assets(ctx, v)
	if err != nil {
		return err
	}
	for _, asset := range assets {
		if (asset.Stored.Path != "" || asset.Incremental) && !lists(listed[asset.Name], asset) {
			return fmt.Errorf("it gives %s of %s another hash, size or file than was published", asset.Name, v.Number)
		}
	}
	return nil
}

func lists(got versionsfile.Asset, want backend.Asset) bool {
	sameFile := got.StoredHref == "" || strings.HasSuffix(got.StoredHref, want.Stored.Path)
	// An earlier release lists no table, and a reader then checks the whole file.
	sameTail := got.Table == nil || (got.Table.TailSize == want.TailSize && got.Table.TailSHA256 == want.TailSHA256)
	sameSet := (got.Set != nil) == want.Incremental && (got.Set == nil || got.Set.Size() == want.Size)
	return sameFile && sameSet && sameTail && got.SHA256 == want.SHA256 && got.Size == want.Size
}

// sha256Multihash starts a checksum in STAC.
const sha256Multihash = "1220"

// described is what is checked of a STAC document.
type described struct {
	Version string
	Rows    int64 `json:"table:row_count"`
	Assets  map[string]struct {
		Href     string
		Size     int64  `json:"file:size"`
		Checksum string `json:"file:checksum"`
	}
}

func documentAgrees(ctx context.Context, view *site.View, v backend.Version, data []byte) error {
	var doc described
	data, err := textfile.Decode(data)
	if err != nil || json.Unmarshal(data, &doc) != nil {
		return errors.New("it is not a STAC collection")
	}
	if doc.Version != v.Number || doc.Rows != v.Rows {
		return fmt.Errorf("it describes %q with %d rows, and not %s with %d", doc.Version, doc.Rows, v.Number, v.Rows)
	}
	assets, err := view.Assets(ctx, v)
	if err != nil {
		return err
	}
	sums := map[string]string{}
	for _, asset := range doc.Assets {
		sums[path.Base(asset.Href)] = fmt.Sprint(asset.Checksum, " ", asset.Size)
	}
	// A warehouse in a bucket cannot be linked from the catalog's folder.
	metadata := doc.Assets[stacdoc.IcebergKey].Href
	linksTable := metadata != "" && path.Base(metadata) != path.Base(layout.VersionMetadata(v.Number))
	for _, asset := range assets {
		for _, f := range []backend.StoredFile{asset.Stored, asset.Converted} {
			got, linked := sums[path.Base(f.Path)]
			if f.Path != "" && (linked || linksTable) && got != fmt.Sprint(sha256Multihash, f.SHA256, " ", f.Size) {
				return fmt.Errorf("it does not give the checksum and the size of %s", asset.Name)
			}
		}
	}
	return nil
}
