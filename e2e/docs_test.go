package e2e

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/keepcut/keepcut/cmd/gendocs/manual"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/cli"
)

// A shownCommand is a statement of shell that calls keepcut.
type shownCommand struct {
	text string
	// calls are the arguments of each call in it.
	calls [][]string
}

func shownCommands(t *testing.T, script string) (commands []shownCommand) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatalf("%v in:\n%s", err, script)
	}
	for _, stmt := range file.Stmts {
		c := shownCommand{text: script[stmt.Pos().Offset():stmt.End().Offset()]}
		for node := range syntax.Preorder(stmt) {
			call, ok := node.(*syntax.CallExpr)
			if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "keepcut" {
				continue
			}
			args, err := expand.Fields(nil, call.Args[1:]...)
			if err != nil {
				t.Fatalf("%s: %v", c.text, err)
			}
			c.calls = append(c.calls, args)
		}
		if c.calls != nil {
			commands = append(commands, c)
		}
	}
	return commands
}

// parseCall gives arguments to the real parser, and returns the path of the command that they reach.
func parseCall(args []string) (string, error) {
	cmd, rest, err := cli.Commands().Find(args)
	if err != nil {
		return "", err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return "", err
	}
	return cmd.CommandPath(), errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestEveryHelpHasAnExample(t *testing.T) {
	for _, cmd := range manual.Described(cli.Commands()) {
		own := false
		for _, c := range shownCommands(t, cmd.Example) {
			for _, args := range c.calls {
				path, err := parseCall(args)
				own = own || strings.HasPrefix(path+" ", cmd.CommandPath()+" ")
				if err != nil {
					t.Errorf("%s: %v", c.text, err)
				}
			}
		}
		help, _ := newProject(t, nil).exec(0, "keepcut", append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if !own || !strings.Contains(help, cmd.Example) {
			t.Errorf("%s --help shows no example of the command", cmd.CommandPath())
		}
	}
}

func TestReference(t *testing.T) {
	const page = "../docs/reference.md"
	want := manual.Reference(cli.Commands())
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(contentOf(t, page), want); diff != "" {
		t.Errorf("docs/reference.md is stale; run go test ./e2e -run TestReference -update\n%s", diff)
	}
}

// TestManual runs the commands in each page's sh blocks, in order, and answers yes to any question.
// Each must exit 0, or with the N of a comment "# exits N".
func TestManual(t *testing.T) {
	t.Parallel()
	// These need a real CLI, so they are only parsed. The tests of the examples and of dsh run their like.
	parsedOnly := []string{
		"harnesses: keepcut run --harness claude,codex --model claude=claude-sonnet-5-6,codex=gpt-5.5",
		"teaching: keepcut judge RUN1 RUN2 --harness codex --label codex",
		"moving: keepcut run eval/cases.json --package . --dsh-home HOME --model-patch MODEL.yml --arms full,compact,off --samples 1",
		"plan-contract: keepcut run --suite plan --harness claude,codex --rehearse --runs 1 --yes",
		"plan-contract: keepcut run --harness claude --rehearse --runs 1 --yes",
		"nushell-teaching: keepcut check",
		"nushell-teaching: keepcut run --arms full,compact,off --samples 3 --concurrency 2 --rehearse --yes",
	}
	var parsed []string
	pages := []string{"../README.md"}
	for _, pattern := range []string{"../docs/*.md", "../examples/*/README.md"} {
		more, _ := filepath.Glob(pattern)
		pages = append(pages, more...)
		if more == nil {
			t.Fatalf("nothing matches %s", pattern)
		}
	}
	for _, page := range pages {
		name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(page, "/README.md")), ".md")
		if page == pages[0] {
			name = "README"
		}
		text := contentOf(t, page)
		if unfenced := regexp.MustCompile(`(?m)^    (\$ )?keepcut [a-z]+.*`).FindString(text); unfenced != "" {
			t.Errorf("%s: put %q in an sh block, so that it is run", page, unfenced)
		}
		var script strings.Builder
		for _, block := range regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell)\n(.*?)^ *```").FindAllStringSubmatch(text, -1) {
			script.WriteString(block[1])
		}
		commands := slices.DeleteFunc(shownCommands(t, script.String()), func(c shownCommand) bool {
			listed := slices.Contains(parsedOnly, name+": "+c.text)
			if listed {
				parsed = append(parsed, name+": "+c.text)
				if _, err := parseCall(c.calls[0]); err != nil {
					t.Errorf("%s: %s: %v", page, c.text, err)
				}
			}
			return listed
		})
		if len(commands) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "nushell-teaching" {
				testkit.Need(t, "nu")
			}
			p := projectForPage(t, name, filepath.Dir(page))
			for _, c := range commands {
				code := 0
				if m := regexp.MustCompile(`(?m)` + regexp.QuoteMeta(c.text) + ` +# exits (\d)\b`).FindStringSubmatch(script.String()); m != nil {
					code = int(m[1][0] - '0')
				}
				stdout, stderr := p.exec(code, "bash", "-o", "pipefail", "-c", "exec <<<y\n"+c.text)
				t.Logf("$ %s\n%s%s", c.text, stderr, stdout)
			}
		})
	}
	for _, text := range parsedOnly {
		if !slices.Contains(parsed, text) {
			t.Errorf("no page shows %s; take it off the list", text)
		}
	}
}

// projectForPage lays testdata/docs/NAME.txtar, if there is one, over an example's folder or else
// over default.txtar. It commits the files, and then runs the last archive's comment as a script.
func projectForPage(t *testing.T, name, dir string) *project {
	p := newProject(t, nil)
	archives := []string{"default", name}
	if strings.HasPrefix(dir, "../examples/") {
		if err := os.CopyFS(p.dir, os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
		archives = archives[1:]
	}
	var setup []byte
	for _, name := range archives {
		archive, err := txtar.ParseFile(filepath.Join("testdata/docs", name+".txtar"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			write(t, p.dir, map[string]string{f.Name: string(f.Data)})
		}
		setup = bytes.TrimSpace(archive.Comment)
	}
	source, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	// A browser that only wants its page to exist.
	write(
		t,
		p.home,
		map[string]string{"bin/xdg-open": "#!/bin/sh\ntest -s \"${1#file://}\"\n", "bin/open": "#!/bin/sh\nexec xdg-open \"$@\"\n"},
	)
	p.env = append(goCaches(t), "GOFLAGS=-buildvcs=false", "SOURCE="+source, "DISPLAY=:0",
		"PATH="+filepath.Join(p.home, "bin")+string(filepath.ListSeparator)+withoutAgents(t))
	p.commit()
	p.exec(0, "bash", "-ec", "git branch -M main\n"+string(setup))
	return p
}
