package gradregime_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradregime/gradregime/internal/testkit"
)

var publicPackages = []string{"seeds", "estimator", "regime", "regime/forecast", "regime/schedule", "regime/schedule/runlog", "momentum", "clipping"}

// godoc returns a package as godoc shows it, with its unexported parts removed.
func godoc(dir string) *doc.Package {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range testkit.Must(filepath.Glob(dir + "/*.go")) {
		files = append(files, testkit.Must(parser.ParseFile(positions, name, nil, parser.ParseComments)))
	}
	return testkit.Must(doc.NewFromFiles(positions, files, dir))
}

// declarations returns the signatures, types and values that godoc prints.
func declarations(p *doc.Package) (shown []ast.Node) {
	values, funcs := slices.Concat(p.Consts, p.Vars), p.Funcs
	for _, t := range p.Types {
		shown = append(shown, t.Decl)
		values, funcs = slices.Concat(values, t.Consts, t.Vars), slices.Concat(funcs, t.Funcs, t.Methods)
	}
	for _, v := range values {
		shown = append(shown, v.Decl)
	}
	for _, f := range funcs {
		shown = append(shown, f.Decl.Type)
	}
	return shown
}

// hiddenNames returns the names in a declaration that users cannot refer to.
func hiddenNames(declaration ast.Node, imports []string) (names []string) {
	ast.Inspect(declaration, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field: // a parameter's own name is no reference
			names = append(names, hiddenNames(node.Type, imports)...)
			return false
		case *ast.SelectorExpr:
			if slices.ContainsFunc(imports, func(imported string) bool {
				return strings.Contains(imported, "/internal/") && path.Base(imported) == types.ExprString(node.X)
			}) {
				names = append(names, types.ExprString(node))
			}
			return false
		case *ast.Ident:
			if !node.IsExported() && node.Name != "_" && types.Universe.Lookup(node.Name) == nil {
				names = append(names, node.Name)
			}
		}
		return true
	})
	return names
}

func TestGodocHasAnExampleAndNoInternalName(t *testing.T) {
	for _, dir := range publicPackages {
		p := godoc(dir)
		if len(p.Examples) == 0 {
			t.Errorf("%s has no package Example", dir)
		}
		for _, declaration := range declarations(p) {
			if names := hiddenNames(declaration, p.Imports); names != nil {
				t.Errorf("the godoc of %s shows %v", dir, names)
			}
		}
	}
}
