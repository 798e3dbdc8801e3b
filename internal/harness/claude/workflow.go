package claude

import (
	"path"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/instruction"
)

// workflowsDir holds saved workflows: scripts that the CLI lists among the skills, and that are invoked like commands.
const workflowsDir = ".claude/workflows"

func isWorkflow(f instruction.Found) bool { return strings.HasPrefix(f.Path, workflowsDir+"/") }

// listWorkflow returns a workflow's entry. The CLI lists only a script at the top of the folder, whose meta has a name and a description.
func listWorkflow(f instruction.Found) instruction.Listing {
	meta := workflowMeta(string(f.Data))
	if path.Dir(f.Path) != workflowsDir || meta["name"] == "" || meta["description"] == "" {
		return instruction.Listing{}
	}
	listing := instruction.Listing{Name: meta["name"], Description: meta["description"], Bulleted: true}
	if when := meta["whenToUse"]; when != "" {
		listing.Description += " - " + when
	}
	return listing
}

// metaToken matches a comment, a string, a word or a mark of JavaScript.
var metaToken = pattern.Lazy(`(?s)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`(?:\\\\.|[^`\\\\])*`" + `|\w+|\S`)

// workflowMeta returns the strings at the top level of a script's "export const meta = {...}". The CLI takes only a plain literal there.
func workflowMeta(script string) map[string]string {
	_, literal, _ := strings.Cut(script, "export const meta")
	unescape := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\'`, "'", "\\`", "`", `\\`, `\`)
	meta := map[string]string{}
	depth := 0
	var key, previous string
	for _, token := range metaToken().FindAllString(literal, -1) {
		isString := len(token) > 1 && strings.ContainsAny(token[:1], "\"'`")
		switch {
		case strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*"):
			continue
		case token == "{" || token == "[":
			depth++
		case token == "}" && depth == 1:
			return meta
		case token == "}" || token == "]":
			depth--
		case token == "+":
			return nil
		case token == ":":
			key = strings.Trim(previous, `"'`)
		case isString && depth == 1 && previous == ":":
			meta[key] = unescape.Replace(token[1 : len(token)-1])
		}
		previous = token
	}
	return nil
}
