package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
)

// gathering turns a table's data files into the assets of its next version.
type gathering struct {
	workspace.Start
	files      *intake.Files
	increments *increment.Work
	table      *engineTable
	writes     *publish.Writes
	was        []columns.Field // the last version's schema, with its IDs

	names   map[string]bool // those that are taken, folded
	parts   []*part
	covered bool // an input has all the table's columns already

	inputs  []*intake.Input
	removed []string
}

// part is one data file.
type part struct {
	file    *dataFile // nil for an asset that has no rows
	name    string
	fields  []columns.Field
	need    need
	carried bool // it is an asset already

	path   string
	source *ingest.Source // nil if it cannot be published as it is
}

func (g *gathering) gather(ctx context.Context) error {
	files, err := g.dataFiles(ctx)
	if err != nil {
		return err
	}
	files, err = g.gatherSets(ctx, files)
	if err != nil {
		return err
	}
	unlisted := map[string]state.Asset{} // by the key of its table file
	g.names = map[string]bool{}
	for _, a := range g.Base.Assets {
		g.names[layout.Fold(a.Name)] = true
		if a.Tabular && a.Set == nil {
			unlisted[cmp.Or(a.TableFile().Key, a.Name)] = a
		}
	}
	for _, f := range files {
		g.writes.Rows += f.live()
		key, _ := g.Head.Key(f.FilePath())
		if a := unlisted[key]; a.InTable() {
			delete(unlisted, key)
			g.carry(a, f)
		} else if err := g.examine(ctx, f); err != nil {
			return err
		}
	}
	for _, a := range unlisted {
		if a.Rows == 0 && a.Stored != "" { // it was never among the table's files
			g.carry(a, nil)
		} else {
			g.removed = append(g.removed, a.Name)
		}
	}

	g.cover()
	for _, part := range g.parts {
		if err := g.add(ctx, part); err != nil {
			return err
		}
	}
	slices.SortFunc(g.inputs, func(a, b *intake.Input) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// carry notes an asset whose file the engine has left. It may have lost rows, and its columns may
// have been dropped or renamed.
func (g *gathering) carry(a state.Asset, f *dataFile) {
	p := &part{file: f, name: a.Name, fields: g.Base.Shapes[a.Shape], carried: true}
	if !g.keepsColumns(p.fields) || (f != nil && !f.dead.IsEmpty()) {
		p.need = needsRewrite
	}
	g.parts = append(g.parts, p)
}

// keepsColumns reports whether the table still has an asset's columns, under their names.
func (g *gathering) keepsColumns(fields []columns.Field) bool {
	was, is := parquetfile.Bind(g.was), parquetfile.Bind(g.table.fields)
	for path, field := range parquetfile.Bind(fields) {
		if was[path].ID != is[path].ID || !columns.Holds(is[path], field) {
			return false
		}
	}
	return true
}

func (g *gathering) examine(ctx context.Context, f *dataFile) (err error) {
	p := &part{file: f, name: g.freeName(path.Base(f.FilePath()))}
	p.path, err = g.table.local(ctx, f)
	if err != nil {
		return err
	}
	var file *parquetfile.File
	p.source, err = ingest.Open(p.name, p.path)
	if err == nil {
		file, p.fields = p.source.Parquet, p.source.Parquet.Fields
	} else if !errors.Is(err, backend.ErrUnsupported) {
		return err
	}
	p.need = g.table.examine(file, f)
	if !f.dead.IsEmpty() {
		p.need = needsRewrite
	}
	g.parts = append(g.parts, p)
	return nil
}

func (g *gathering) freeName(file string) string {
	stem := cmp.Or(intake.PlainName(strings.TrimSuffix(file, ".parquet"), 200), "data")
	name := stem + ".parquet"
	for n := 2; g.names[layout.Fold(name)]; n++ {
		name = fmt.Sprintf("%s-%d.parquet", stem, n)
	}
	g.names[layout.Fold(name)] = true
	return name
}

// cover makes sure that some file has each of the table's columns, with its whole
// type, because a version's columns are those of its files. If none does, the smallest
// is written again.
func (g *gathering) cover() {
	missing := parquetfile.Bind(g.table.fields)
	for _, p := range g.parts {
		if p.need == needsRewrite {
			return
		}
		for path, field := range parquetfile.Bind(p.fields) {
			if missing[path].Type == field.Type {
				delete(missing, path)
			}
		}
	}
	if len(missing) == 0 || g.covered {
		return
	}
	if len(g.parts) == 0 {
		g.parts = []*part{{name: g.freeName("empty")}}
	}
	smallest := slices.MinFunc(g.parts, func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.size(), b.size()), cmp.Compare(a.name, b.name))
	})
	smallest.need = needsRewrite
}

func (p *part) size() int64 {
	if p.file == nil {
		return 0
	}
	return p.file.FileSizeBytes()
}

// add makes a part one of the inputs, unless it carries over. An engine's file is always
// copied, because an engine may delete its own files.
func (g *gathering) add(ctx context.Context, p *part) error {
	if p.need == needsNothing && p.carried {
		return nil
	}
	source, err := g.conformed(ctx, p)
	if err != nil {
		return err
	}
	if p.carried && convert.Named(p.name).Converted() { // its original no longer has the table's rows
		source.Name = g.freeName(strings.TrimSuffix(path.Base(p.name), path.Ext(p.name)))
		g.removed = append(g.removed, p.name)
	}
	columns.InheritUnits(source.Parquet.Fields, g.table.fields)
	g.inputs = append(g.inputs, g.files.NewInput(source))
	return nil
}

// conformed returns a part's file as it can be published.
func (g *gathering) conformed(ctx context.Context, p *part) (_ *ingest.Source, err error) {
	if p.need == needsNothing {
		return p.source, nil
	}
	var made string
	switch {
	case p.need == needsGeo:
		made, err = g.table.withGeo(p.path, p.source.Parquet)
	case p.file == nil:
		made, err = g.table.rewrite(ctx)
	default:
		made, err = g.table.rewrite(ctx, p.file)
	}
	if err != nil {
		return nil, err
	}
	return ingest.Open(p.name, made)
}
