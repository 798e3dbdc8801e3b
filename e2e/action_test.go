package e2e

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/tool/starter/demo"
)

// An action is action.yml, and a stand-in for the runner that plays its run steps.
type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Using string
		Steps []actionStep
	}
	// runner is what the runner sets for the whole job.
	runner []string
}

type actionStep struct {
	If, Uses, Shell, Run string
	Env                  map[string]string
}

// builtAction reads action.yml, and runs all of its steps but the last.
func builtAction(t *testing.T) *action {
	a := &action{}
	text := contentOf(t, "../action.yml")
	if err := yaml.Unmarshal([]byte(text), a); err != nil || a.Runs.Using != "composite" {
		t.Fatalf("action.yml is no composite action: %v", err)
	}
	for name := range a.Inputs {
		if !strings.Contains(text, "inputs."+name+" ") || !strings.Contains(contentOf(t, "../docs/ci.md"), "`"+name+"`") {
			t.Errorf("the input %s is unused, or not in docs/ci.md", name)
		}
	}
	source, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	temp := filepath.Join(t.TempDir(), "runner temp")
	a.runner = append(goCaches(t), "GOFLAGS=-buildvcs=false", "GITHUB_ACTION_PATH="+source, "RUNNER_TEMP="+temp,
		"GITHUB_PATH="+filepath.Join(temp, "path"), "PATH="+withoutAgents(t))
	p := newProject(t, nil)
	for _, step := range a.Runs.Steps[:len(a.Runs.Steps)-1] {
		if step.Uses != "" {
			continue // it installs Go
		}
		if log, code := a.play(p, step, nil); code != 0 {
			t.Fatal(log)
		}
	}
	p.exec(0, filepath.Join(strings.TrimSpace(contentOf(t, temp, "path")), "keepcut"), "--version")
	return a
}

func (a *action) play(p *project, step actionStep, with map[string]string) (log string, code int) {
	p.t.Helper()
	if strings.Contains(step.Run, "${{") || step.Shell != "bash" || step.If != "" {
		p.t.Fatalf("a step must be unconditional bash, and take inputs only through env: %+v", step)
	}
	cmd := p.command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	cmd.Env = append(cmd.Env, a.runner...)
	for name, value := range step.Env {
		if m := regexp.MustCompile(`^\$\{\{ inputs\.(\S+) \}\}$`).FindStringSubmatch(value); m != nil {
			input, declared := a.Inputs[m[1]]
			if !declared {
				p.t.Fatalf("there is no input %s", m[1])
			}
			value, declared = with[m[1]]
			if !declared {
				value = input.Default
			}
		}
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || stderr.Len() > 0 {
		p.t.Fatalf("%v; the runner reads standard error out of order, so it must stay empty:\n%s", err, &stderr)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// obeyed returns the lines of a log that the runner would take as its commands.
func obeyed(log string) (commands []string) {
	resume := ""
	for _, line := range strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch token, stops := strings.CutPrefix(line, "::stop-commands::"); {
		case resume != "" && line == resume:
			resume = ""
		case resume != "":
		case stops:
			resume = "::" + token + "::"
		case strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##["):
			commands = append(commands, line)
		}
	}
	if resume != "" {
		commands = append(commands, "(commands were left stopped)")
	}
	return commands
}

func TestAction(t *testing.T) {
	testkit.Integration(t)
	t.Parallel()
	a := builtAction(t)
	type values = map[string]string
	const markup = "::warning::from-the-repository ##[warning]too ``````` </details><h1>"
	unverified := values{
		"CLAUDE.md": "## Verification\n\nBe careful.\n\n## Database\n\n" +
			"Pass values to SQL as parameters. Never build a query from strings.\n\n## Clean code\n\nBe neat.\n\n## Licence\n\nMIT.\n",
	}
	compare := func(more values) values {
		with := values{"against": "HEAD", "budget": "5", "runs": "10"}
		maps.Copy(with, more)
		return with
	}
	for _, c := range []struct {
		name        string
		files, with values
		code        int
		paid        bool
		want        []string
	}{
		{name: "no CLI on the runner", files: values{"keepcut.yaml": "harness: claude\n"},
			want: []string{"| check | passed |", "| weigh | passed |", "| probe | not run", "warning  claude: claude is not in PATH", "Predicted"}},
		{name: "a command of one's own is missing", files: values{"keepcut.yaml": "harness: mine\nharnesses: {mine: {command: [./gone.sh]}}\n"},
			code: 1, want: []string{"| check | **failed** |", "gone.sh was not found"}},
		{name: "over the limit", with: values{"max-tokens": "100"}, files: values{"evals/probes/fine.sh": "true\n"},
			code: 1, want: []string{"| check | passed |", "| weigh | **failed** |", "| probe | passed |", "Over the limit", "CLAUDE.md#clean-code"}},
		{name: "a fault stops the paid run", with: compare(nil),
			files: values{"evals/idle/case.yaml": "execution: {prompt: Tidy up.}\ngraders: [{type: file, path: junk, exists: false}]\n"},
			code:  1, want: []string{"| check | **failed** |", "| weigh | passed |", "| run | not run", "idle"}},
		{name: "bad configuration", files: values{"keepcut.yaml": "harnes: claude\n"}, code: 2, want: []string{"keepcut.yaml:1:1"}},
		{name: "a subfolder with its own probes", with: values{"working-directory": "my app"},
			files: values{"my app/keepcut.yaml": "probes: {dir: checks}\n", "my app/checks/red.sh": "exit 1\n"},
			code:  1, want: []string{"| probe | **failed** |"}},
		{name: "the repository's text stays text", files: values{
			"evals/probes/loud.sh": "echo '<h1>' >>\"${GITHUB_STEP_SUMMARY:-/dev/null}\"\necho '" + markup + "' >&2\nexit 1\n",
		}, code: 1, want: []string{markup}},
		{name: "an input stays text", with: values{"max-tokens": "$(touch ran)\n```\n::warning::<h1>\n```"}, code: 2, want: []string{"whole number"}},
		{name: "no budget", with: values{"against": "HEAD"}, code: 2, want: []string{"set budget"}},
		{name: "no ref", with: values{"budget": "5"}, code: 2, want: []string{"against is empty"}},
		{name: "a misspelt gate", with: compare(values{"fail-on": "regresion"}), code: 2, want: []string{"neither regression nor never"}},
		{name: "a regression", files: unverified, with: compare(values{"changed": "true"}), paid: true,
			code: 1, want: []string{"| run | **failed** |", "verify-the-fix"}},
		{name: "a regression only reported", files: unverified, with: compare(values{"fail-on": "never"}), paid: true,
			want: []string{"| run | passed |", "verify-the-fix"}},
		{name: "an edit that is not certified", files: unverified, with: values{"against": "HEAD", "budget": "5", "fail-on": "uncertified"},
			paid: true, code: 1, want: []string{"| certify | **failed** |", "verify-the-fix"}},
		{name: "nothing changed", with: compare(values{"changed": "true"}), want: []string{"| run | not run: there is no case to " +
			"run |", "no instruction differs"}},
		{name: "only an unguarded change", files: values{".claude/rules/new.md": "Be brief.\n"}, with: compare(values{"changed": "true"}),
			code: 2, want: []string{"no case guards what differs from HEAD: .claude/rules/new.md", "leave out --changed"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, nil)
			if err := demo.Write(p.dir); err != nil {
				t.Fatal(err)
			}
			p.commit()
			write(t, p.dir, c.files)
			before, _ := p.exec(0, "git", "status", "--porcelain")
			p.env = []string{"GITHUB_STEP_SUMMARY=" + filepath.Join(p.home, "summary.md")}
			log, code := a.play(p, a.Runs.Steps[len(a.Runs.Steps)-1], c.with)
			summary := contentOf(t, p.home, "summary.md")
			if code != c.code {
				t.Errorf("exit code %d, want %d", code, c.code)
			}
			for _, want := range c.want {
				if !strings.Contains(summary, want) {
					t.Errorf("the summary lacks %q", want)
				}
			}
			commands := obeyed(log)
			for _, command := range commands {
				if !regexp.MustCompile(`^::error title=keepcut::[a-z :;]+$`).MatchString(command) {
					t.Errorf("the runner would obey %q", command)
				}
			}
			if (len(commands) > 0) != (code != 0) {
				t.Errorf("exit code %d, with the annotations %q", code, commands)
			}
			var page bytes.Buffer
			if err := html.New(html.WithUnsafe()).Render(&page, []byte(summary), parser.New().Parse([]byte(summary))); err != nil {
				t.Fatal(err)
			}
			if !c.paid && strings.Contains(page.String(), "<h1>") ||
				strings.Count(page.String(), "<details") != strings.Count(page.String(), "</details>") {
				t.Error("text got out of its fence")
			}
			if runs, _ := filepath.Glob(filepath.Join(p.dir, ".keepcut/runs/*/trials.jsonl")); (len(runs) > 0) != c.paid {
				t.Errorf("stored runs: %q", runs)
			}
			if after, _ := p.exec(0, "git", "status", "--porcelain"); after != before {
				t.Errorf("the checkout was changed:\n%s", after)
			}
			if t.Failed() || testing.Verbose() {
				t.Log(summary)
			}
		})
	}

	t.Run("a CLI with no login", func(t *testing.T) {
		testkit.Need(t, "claude")
		p := newProject(t, values{"CLAUDE.md": "Be brief.\n"})
		p.env = []string{"GITHUB_STEP_SUMMARY=" + filepath.Join(p.home, "summary.md")}
		a.runner = append(a.runner, "PATH="+os.Getenv("PATH"))
		_, code := a.play(p, a.Runs.Steps[len(a.Runs.Steps)-1], nil)
		summary := contentOf(t, p.home, "summary.md")
		if code != 0 || !strings.Contains(summary, "warning  claude: it is not logged in") ||
			!strings.Contains(summary, "Read from the request") {
			t.Errorf("exit code %d:\n%s", code, summary)
		}
	})

	for _, c := range []struct {
		name     string
		headRepo string
		skipped  bool
	}{{"a fork has no secrets", "2", true}, {"a branch with no key", "1", false}} {
		t.Run(c.name, func(t *testing.T) {
			testkit.Need(t, "claude")
			p := newProject(t, values{
				"CLAUDE.md":           "Be brief.\n",
				"evals/one/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: regex, pattern: GOOD}]\n",
			})
			p.commit()
			write(t, p.dir, values{"CLAUDE.md": "Be very brief.\n"})
			write(t, p.home, values{"event.json": `{"pull_request": {"base": {"repo": {"id": 1}}, "head": {"repo": {"id": ` + c.headRepo + `}}}}`})
			p.env = []string{
				"GITHUB_STEP_SUMMARY=" + filepath.Join(p.home, "summary.md"),
				"GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH=" + filepath.Join(p.home, "event.json"),
			}
			a.runner = append(a.runner, "PATH="+os.Getenv("PATH"))
			_, code := a.play(p, a.Runs.Steps[len(a.Runs.Steps)-1], compare(nil))
			summary := contentOf(t, p.home, "summary.md")
			if (code == 0) != c.skipped || strings.Contains(summary, "| run | not run: a pull request from a fork") != c.skipped {
				t.Errorf("exit code %d:\n%s", code, summary)
			}
		})
	}
}
