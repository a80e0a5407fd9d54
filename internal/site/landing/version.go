package landing

import (
	"bytes"

	"portolan/internal/base/layout"
	"portolan/internal/site/pages"
)

type versionPage struct {
	dataset
	Entry    pages.Entry
	Backdrop bool
}

// Version returns the page of a kept version, which c describes as if it were the current one.
// hasPreview says that the collection has a sample to draw behind the changes.
func Version(c pages.Collection, e pages.Entry, hasPreview bool) ([]byte, error) {
	return versionFrame.signed("version", versionPage{datasetOf(c, layout.VersionPage(e.Number)), e, hasPreview})
}

// Restate writes again the parts of a version's page that say whether it is withdrawn, and what follows
// it. It returns nil if the page lacks one of them. Users' text is escaped, so it cannot look like their ends.
func Restate(page []byte, c pages.Collection, e pages.Entry) ([]byte, error) {
	if len(page) == 0 {
		return nil, nil
	}
	d := dataset{Collection: c, Up: "../"}
	d.Current.Version = e.Version
	var heading, points bytes.Buffer
	if err := versionFrame.Write(&heading, "heading", versionPage{dataset: d, Entry: e}); err != nil {
		return nil, err
	}
	if err := versionFrame.Write(&points, "points", e.Points); err != nil {
		return nil, err
	}
	const status = `"creativeWorkStatus":"`
	rest := pages.Unsigned(page)
	out := make([]byte, 0, len(page)+heading.Len()+points.Len())
	for _, part := range []struct{ start, end, text string }{
		{status, `"`, status + d.status() + `"`},
		{"\n<header>", "</header>", heading.String()},
		{"\n<ul class=\"points\">", "\n</ul>", points.String()},
	} {
		before, inside, started := bytes.Cut(rest, []byte(part.start))
		_, after, ended := bytes.Cut(inside, []byte(part.end))
		if !started || !ended {
			return nil, nil
		}
		out, rest = append(append(out, before...), part.text...), after
	}
	return pages.Sign(append(out, rest...)), nil
}

// Gone returns the page of a version that was pruned or purged.
func Gone(c pages.Collection, gone pages.Gone) ([]byte, error) {
	d := dataset{Collection: c, Trail: trail(string(c.ID))}
	d.descend(gone.Number)
	return goneFrame.signed("gone", struct {
		dataset
		Gone pages.Gone
	}{d, gone})
}
