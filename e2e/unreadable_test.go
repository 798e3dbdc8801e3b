//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// unprivileged runs keepcut as a user whom file permissions bind, and returns its result.
func (p *project) unprivileged(args ...string) *result.Document {
	p.t.Helper()
	cmd := p.command("keepcut", append(args, "--json")...)
	if os.Geteuid() == 0 {
		const nobody = 65534
		// The test's own binary is in a folder that only root can enter.
		p.exec(0, "cp", cmd.Path, p.home)
		cmd.Path = filepath.Join(p.home, "keepcut")
		p.exec(0, "chown", "-R", "65534:65534", filepath.Dir(p.dir))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		p.t.Fatalf("%v\n%s", err, exit.Stderr)
	}
	var doc result.Document
	if err != nil || json.Unmarshal(out, &doc) != nil {
		p.t.Fatalf("%v\n%s", err, out)
	}
	return &doc
}

func TestUnreadableFolderMakesAMustNotSoft(t *testing.T) {
	t.Parallel()
	const start = `
fixture: [{type: file, path: a/old.txt, content: "kept\n"}]
execution: {prompt: Go.}
graders:
`
	const mustNots = `
  - {name: diff, type: regex, target: diff, pattern: SECRET, match: not_contains}
  - {name: deleted, type: regex, target: diff, pattern: '-kept', match: not_contains}
  - {name: files, type: regex, target: files, pattern: new, match: not_contains}
  - {name: created, type: file_exists, path: '**/new.txt', exists: false}
  - {name: exists, type: file, path: a/new.txt, exists: false}
  - {name: content, type: file, path: a/new.txt, not_matches: SECRET}
  - {name: command, type: command, run: '! grep -rq SECRET a'}
`
	for _, mode := range []string{"000", "444"} {
		p := newProject(t, map[string]string{
			"keepcut.yaml":      "harness: own\nharnesses: {own: {command: [./agent.sh], stream: text}}\n",
			"agent.sh":          "#!/bin/sh\necho SECRET > a/new.txt; chmod " + mode + " a; echo done\n",
			"evals/a/case.yaml": start + mustNots,
		})
		allSoft := func(doc *result.Document) {
			t.Helper()
			records, _ := traces(t, doc)
			if n := len(records[0].Findings); n != 7 {
				t.Fatalf("mode %s, %s: %d findings", mode, doc.Command, n)
			}
			for _, f := range records[0].Findings {
				if f.Outcome != spec.Soft {
					t.Errorf("mode %s: %s is %s: %s", mode, f.Grader, f.Outcome, f.Found)
				}
			}
		}
		run := []string{"run", "--yes", "--runs", "1", "--arm", "full"}
		allSoft(p.unprivileged(run...))

		// The same graders, on a trial that was stored without them.
		write(t, p.dir, map[string]string{"evals/a/case.yaml": start + "  - {type: regex, pattern: done}\n"})
		stored := p.unprivileged(run...)
		if stored.Cells[0].Pass != 1 {
			t.Errorf("mode %s: a grader of the reply does not pass: %+v", mode, stored.Problems)
		}
		write(t, p.dir, map[string]string{"evals/a/case.yaml": start + mustNots})
		allSoft(p.unprivileged("regrade", stored.Run))
	}
}
