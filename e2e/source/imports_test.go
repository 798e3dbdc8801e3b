// Package source tests the shape of keepcut's own code: the order of its imports, and the habits that no linter holds.
package source

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/keepcut/keepcut/"

// groups lists the folders of internal/ from the top of the pipeline down. A group imports only itself and those after it.
func groups() []string {
	return strings.Fields(`fleet cli conduct tool compat report result run plan project
		strategy grade harness guard instruction store workspace spec base`)
}

type goPackage struct {
	ImportPath    string
	Imports, Deps []string
}

func listPackages(t *testing.T) (packages []goPackage) {
	t.Helper()
	list := exec.Command("go", "list", "-buildvcs=false", "-json=ImportPath,Imports,Deps", module+"internal/...", module+"cmd/...")
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

func groupOf(name string) string {
	group, _, _ := strings.Cut(name, "/")
	return group
}

// brokenRule returns the rule that forbids one package to import another, or "". Both are named from internal/.
func brokenRule(from, to string, adapters []string) string {
	fromGroup, toGroup := groupOf(from), groupOf(to)
	switch {
	case slices.Index(groups(), toGroup) < slices.Index(groups(), fromGroup):
		return "imports point down the list of groups"
	case slices.Contains(adapters, to) && from != "harness/registry" && fromGroup != "compat":
		return "only the registry and compat import an adapter"
	case toGroup == "compat" && !slices.Contains([]string{"cli", "conduct", "compat"}, fromGroup):
		return "only cli and conduct import compat"
	case fromGroup == "strategy" && toGroup != "strategy" && toGroup != "spec" && to != "base/stats":
		return "a strategy imports only spec and stats"
	}
	return ""
}

// listAdapters returns the packages below harness that the registry imports, named from internal/.
func listAdapters(packages []goPackage) (adapters []string) {
	for _, p := range packages {
		if p.ImportPath != module+"internal/harness/registry" {
			continue
		}
		for _, imported := range p.Imports {
			if name, ok := strings.CutPrefix(imported, module+"internal/harness/"); ok {
				adapters = append(adapters, "harness/"+name)
			}
		}
	}
	return adapters
}

func TestImportOrder(t *testing.T) {
	packages := listPackages(t)
	adapters := listAdapters(packages)
	if len(adapters) == 0 {
		t.Fatal("the registry imports no adapter")
	}
	for _, p := range packages {
		if p.ImportPath == module+"cmd/keepcut" {
			for _, dependency := range p.Deps {
				if strings.Contains(dependency, "temporal") || strings.Contains(dependency, "minio") {
					t.Errorf("cmd/keepcut links %s, which belongs in keepcut-fleet alone", dependency)
				}
			}
		}
		from, internal := strings.CutPrefix(p.ImportPath, module+"internal/")
		if !internal {
			continue
		}
		if !slices.Contains(groups(), groupOf(from)) {
			t.Errorf("%s is in no group; see docs/architecture.md", from)
			continue
		}
		for _, imported := range p.Imports {
			to, internal := strings.CutPrefix(imported, module+"internal/")
			if !internal {
				continue
			}
			if rule := brokenRule(from, to, adapters); rule != "" {
				t.Errorf("%s imports %s, but %s", from, to, rule)
			}
		}
	}
}
