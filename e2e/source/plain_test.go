package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// badHabit returns what makes a piece of syntax hard to read, or "".
func badHabit(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IfStmt:
		if hidesAction(n.Init, n.Cond) {
			return "the header hides an action; give it a line of its own"
		}
	case *ast.IndexExpr:
		if literal, ok := n.X.(*ast.CompositeLit); ok && strings.HasPrefix(types.ExprString(literal.Type), "map[bool]") {
			return "a map stands in for an if"
		}
	case *ast.AssignStmt:
		if len(n.Rhs) > 2 {
			return "three or more values in one assignment; write one a line"
		}
	case *ast.TypeSpec:
		if fields, ok := n.Type.(*ast.StructType); ok && isOptions(n.Name.Name) && fields.Fields.NumFields() > 15 {
			return "an options struct has over 15 fields; group them by their job"
		}
	}
	return ""
}

func isOptions(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "options") || strings.HasSuffix(name, "flags")
}

// hidesAction reports whether an if's first statement does anything but set a variable that its condition tests.
func hidesAction(init ast.Stmt, condition ast.Expr) bool {
	if init == nil {
		return false
	}
	assignment, ok := init.(*ast.AssignStmt)
	if !ok {
		return true
	}
	tested := false
	ast.Inspect(condition, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok {
			isSet := func(target ast.Expr) bool { return types.ExprString(target) == name.Name }
			tested = tested || slices.ContainsFunc(assignment.Lhs, isSet)
		}
		return true
	})
	return !tested
}

func TestPlainGo(t *testing.T) {
	positions := token.NewFileSet()
	for _, root := range []string{"../../cmd", "../../internal", "../../e2e", "../../examples"} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" {
				return err
			}
			file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				if habit := badHabit(node); habit != "" {
					t.Errorf("%s: %s", positions.Position(node.Pos()), habit)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
