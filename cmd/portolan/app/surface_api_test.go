package app_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/internal/test/testenv"
)

var publicPackages = []string{"backend", "backend/backendtest", "backend/iceberg", "backend/nessie", "stac", "hooks", "cmd/portolan/app"}

func TestSurfaceOfTheGoAPI(t *testing.T) {
	now := facts{}
	for _, pkg := range publicPackages {
		paths, err := filepath.Glob(filepath.Join(root, pkg, "*.go"))
		testenv.Must(t, err)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				api{now, pkg}.read(t, path, nil)
			}
		}
	}
	compare(t, "api.txt", now)
}

// api collects what a package exports. Types are compared as they are spelled.
type api struct {
	facts
	pkg string
}

func (a api) read(t *testing.T, path string, source any) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
	testenv.Must(t, err)
	ast.Inspect(file, dropParameterNames)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			a.function(decl)
		case *ast.GenDecl:
			a.values(decl)
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.TypeSpec); ok && spec.Name.IsExported() {
					a.typeSpec(spec)
				}
			}
		}
	}
}

func dropParameterNames(node ast.Node) bool {
	if f, ok := node.(*ast.FuncType); ok {
		f.Params, f.Results = unnamed(f.Params), unnamed(f.Results)
	}
	return true
}

func unnamed(list *ast.FieldList) *ast.FieldList {
	if list == nil {
		return nil
	}
	bare := &ast.FieldList{}
	for _, field := range list.List {
		for range max(1, len(field.Names)) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}

func spelling(e ast.Expr) string {
	if e == nil {
		return ""
	}
	return types.ExprString(e)
}

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var constraints []string
	for _, field := range unnamed(list).List {
		constraints = append(constraints, spelling(field.Type))
	}
	return "[" + strings.Join(constraints, ", ") + "]"
}

func (a api) function(f *ast.FuncDecl) {
	if !f.Name.IsExported() {
		return
	}
	signature := f.Name.Name + typeParameters(f.Type.TypeParams) + strings.TrimPrefix(spelling(f.Type), "func")
	if f.Recv == nil {
		a.add(a.pkg, "func", signature)
		return
	}
	if receiver, pointer := strings.CutPrefix(spelling(f.Recv.List[0].Type), "*"); ast.IsExported(receiver) {
		a.add(a.pkg, "method", "(*"+receiver+")", signature) // a pointer has the value's methods too
		if !pointer {
			a.add(a.pkg, "method", "("+receiver+")", signature)
		}
	}
}

func (a api) values(decl *ast.GenDecl) {
	var last *ast.ValueSpec // a constant with no value repeats the one before it
	for position, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			return
		}
		if decl.Tok == token.VAR || len(spec.Values) > 0 {
			last = spec
		}
		for i, name := range spec.Names {
			if !name.IsExported() {
				continue
			}
			line := strings.TrimSpace(name.Name + " " + spelling(last.Type))
			if decl.Tok == token.CONST {
				line += " = " + strings.ReplaceAll(spelling(last.Values[i]), "iota", fmt.Sprint(position))
			}
			a.add(a.pkg, decl.Tok.String(), line)
		}
	}
}

func (a api) typeSpec(spec *ast.TypeSpec) {
	name := spec.Name.Name + typeParameters(spec.TypeParams)
	if spec.Assign.IsValid() {
		name += " ="
	}
	switch t := spec.Type.(type) {
	case *ast.StructType:
		a.add(a.pkg, "type", name, "struct")
		for _, field := range t.Fields.List {
			if embedded := spelling(field.Type); len(field.Names) == 0 && ast.IsExported(embedded[strings.LastIndexAny(embedded, "*.")+1:]) {
				a.add(a.pkg, "type", name, "embeds", embedded)
			}
			for _, member := range field.Names {
				if member.IsExported() {
					a.add(a.pkg, "field", name+"."+member.Name, spelling(field.Type))
				}
			}
		}
	case *ast.InterfaceType:
		var members []string
		for _, field := range t.Methods.List {
			member := spelling(field.Type)
			if len(field.Names) > 0 {
				a.add(a.pkg, "method", "("+name+")", field.Names[0].Name+strings.TrimPrefix(member, "func"))
				member = field.Names[0].Name
			}
			members = append(members, member)
		}
		// One line has them all, because one more breaks every implementation.
		slices.Sort(members)
		a.add(a.pkg, "type", name, "interface of exactly", strings.Join(members, ", "))
	default:
		a.add(a.pkg, "type", name, spelling(t))
	}
}

func TestWhatBreaksTheGoAPI(t *testing.T) {
	const source = `package p
const (First Kind = iota; Second)
const Name = "main"
var ErrGone = errors.New("gone")
type Kind int
type Store interface { io.Closer; Get(key string) error }
type Options struct { Base; Size int; hidden bool }
func (o Options) Valid() bool
func (o *Options) Reset()
func Open(from, to string) (err error)
func helper()`
	checkEdits(t, source, func(text string) facts {
		a := api{facts{}, "p"}
		a.read(t, "p.go", text)
		return a.facts
	}, []edit{
		{"Second", "Second; Third", false},
		{"Size int", "Size, Count int", false},
		{"hidden bool", "", false},
		{"func helper()", "func Helper()", false},
		{"(from, to string) (err error)", "(a string, b string) error", false},
		{"(o *Options)", "(o Options)", false},
		{`"gone"`, `"it is gone"`, false},
		{"Second", "Between; Second", true},
		{`"main"`, `"trunk"`, true},
		{"ErrGone", "errGone", true},
		{"Kind int", "Kind string", true},
		{"io.Closer;", "io.Closer; Put();", true},
		{"io.Closer;", "", true},
		{"key string", "key []byte", true},
		{"Base;", "", true},
		{"Size int", "Size int64", true},
		{"(o Options)", "(o *Options)", true},
		{"to string", "to string, more ...int", true},
		{"func Open", "func open", true},
	})
}
