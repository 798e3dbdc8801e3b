// Package brief writes a task with which any coding agent can test, or edit, a repository's instructions.
package brief

import (
	_ "embed" // for the brief's text
	"errors"
	"io"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/tool/check"
	"github.com/keepcut/keepcut/internal/tool/starter"
)

//go:embed brief.tmpl
var text string

// A Request says which brief is wanted.
type Request struct {
	// Units are selectors. If there are none, the brief is about all that is always sent.
	Units []string
	// Edit asks for better instructions, and not only for tests.
	Edit bool
	// Parts asks for the ids and the lines of the units' parts, in place of the brief.
	Parts bool
	// Committed asks for the parts as they are at HEAD.
	Committed bool
}

// A page holds the values that the template fills in.
type page struct {
	Edit, Focused bool
	// Configured means that the project has a configuration file.
	Configured bool
	// Harness is the value of that key in the configuration, and Cases the folder for new cases.
	Harness, Cases string
	Sent           check.AlwaysSent
	// List is the rows of the units, and Changes those of the uncommitted changes that nothing tests.
	List, Changes string
}

// Print serves keepcut brief. load reads the project.
func Print(out io.Writer, load func(project.Options) (*project.Project, error), o project.Options, request Request) error {
	cfg, err := config.Load(o.Dir)
	if err != nil {
		return err
	}
	if len(cfg.Cases) == 0 {
		return errors.New("cases in " + config.FileName + " is empty; name a folder there")
	}
	if !cfg.Found && len(o.Harnesses) == 0 {
		o.Harnesses = []string{starter.Detect(o.Dir, registry.CLIs()).Name}
	}
	if request.Parts || request.Committed {
		return printParts(out, load, o, request)
	}
	o.Split = instruction.BySection
	bySection, err := load(o)
	if err != nil {
		return err
	}
	o.Split = instruction.ByBlock
	byBlock, err := load(o)
	if err != nil {
		return err
	}
	sections, err := rowsOf(bySection, request)
	if err != nil {
		return err
	}
	parts, err := rowsOf(byBlock, request)
	if err != nil {
		return err
	}
	values := page{
		Edit:       request.Edit,
		Focused:    len(request.Units) > 0,
		Configured: cfg.Found,
		Harness:    harnessValue(bySection),
		Cases:      casesFolder(cfg.Path("."), cfg.Cases[0]),
		Sent:       check.Cover(bySection, nil, nil).AlwaysSent,
		List:       list(sections, parts),
		Changes:    untestedChanges(bySection),
	}
	if values.Sent.Tokens == 0 && !values.Focused {
		return errors.New("no instructions are always sent to " + values.Harness + "; choose another --harness, or name a unit with --unit")
	}
	return values.write(out)
}

// write prints the brief in one write, so that the redaction of secrets sees whole lines.
func (p page) write(out io.Writer) error {
	parsed, err := template.New("brief").Parse(text)
	if err != nil {
		return err
	}
	var filled strings.Builder
	if err := parsed.Execute(&filled, p); err != nil {
		return err
	}
	_, err = io.WriteString(out, strings.TrimSpace(filled.String())+"\n")
	return err
}

// harnessValue returns the harnesses in use, as YAML.
func harnessValue(p *project.Project) string {
	var names []string
	for _, h := range p.InUse {
		names = append(names, term.Plain(h.Name))
	}
	if len(names) == 1 {
		return names[0]
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// casesFolder returns the folder of the cases as seen from the project's root.
func casesFolder(root, cases string) string {
	relative, err := filepath.Rel(root, cases)
	if err != nil {
		return term.Plain(cases)
	}
	return term.Plain(relative)
}
