package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/input"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/process"
	"github.com/keepcut/keepcut/internal/sandbox"
)

// unconfined returns why trials run with no sandbox, or "" if they have one.
func (p *Project) unconfined() string {
	if !p.Config.Sandbox {
		return "it is off in keepcut.yaml"
	}
	if err := sandbox.Check(); err != nil {
		return err.Error()
	}
	return ""
}

// policy returns what is the same in the sandbox of every slot, or nil if there is no sandbox.
func (p *Plan) policy() *sandbox.Policy {
	if p.unconfined() != "" {
		return nil
	}
	hidden := p.withheld()
	// Another worktree of the repository has the same files.
	top, _ := git(p.Config.Dir, "rev-parse", "--show-toplevel")
	trees, _ := git(p.Config.Dir, "worktree", "list", "--porcelain")
	own := sandbox.Normal(hidden...)
	for line := range strings.Lines(trees) {
		for _, path := range own {
			tree, isTree := strings.CutPrefix(strings.TrimSpace(line), "worktree ")
			if rest, inside := strings.CutPrefix(path, strings.TrimSpace(top)+"/"); isTree && inside {
				hidden = append(hidden, filepath.Join(tree, rest))
			}
		}
	}
	// History holds the cases and the instructions too. In a worktree it is elsewhere.
	if dirs, err := git(p.Config.Dir, "rev-parse", "--git-dir", "--git-common-dir"); err == nil {
		for dir := range strings.Lines(dirs) {
			hidden = append(hidden, p.Config.Path(strings.TrimSpace(dir)))
		}
	}
	// The user's own programs must run even if they are kept among the cases.
	own, others := p.programs()
	programs := slices.Concat(own, others)
	if self, err := os.Executable(); err == nil { // it is also the guard's hook
		programs = append(programs, self)
	}
	if p.parcel != nil {
		hidden, programs = append(hidden, p.parcel.hidden...), append(programs, p.parcel.paths(p.parcel.Carried)...)
	}
	return &sandbox.Policy{Hidden: sandbox.Normal(hidden...), Readable: sandbox.Normal(programs...), Writable: sandbox.Normal(p.Config.Writable...)}
}

// withheld returns the paths that the project keeps from its trials.
func (p *Plan) withheld() []string {
	hidden := slices.Clone(p.private)
	for _, plug := range p.plugins {
		if plug.dir != p.Config.Dir {
			hidden = append(hidden, plug.dir)
		}
	}
	for _, f := range p.Instructions.Files {
		if f.Kind == instruction.Skill {
			hidden = append(hidden, filepath.Dir(f.Source))
		} else if !f.Borrowed {
			hidden = append(hidden, f.Source)
		}
	}
	return sandbox.Normal(hidden...)
}

// programs returns the files that the configuration's commands name: by a path from the project, and by an absolute one.
func (p *Plan) programs() (own, others []string) {
	var commands [][]string
	for _, c := range p.Config.Custom {
		commands = append(commands, c.Command)
	}
	if g := p.Config.Shell.Guard; g != nil {
		commands = append(commands, g.Checker)
	}
	for _, arm := range p.Resolved {
		for _, server := range p.agent(arm).MCP {
			commands = append(commands, append([]string{server.Command}, server.Args...))
		}
	}
	for _, command := range commands {
		for i, word := range process.Resolve(p.Config.Dir, command) {
			switch info, err := os.Stat(word); {
			case err != nil || info.IsDir():
			case word != command[i]:
				own = append(own, word)
			case filepath.IsAbs(word) && filepath.Ext(word) != ".md":
				others = append(others, word)
			}
		}
	}
	return own, others
}

// safetyFacts says what trials can do to this machine and to the user's account.
func (p *Plan) safetyFacts() (facts [][2]string) {
	if p.Remote {
		return [][2]string{{"sandbox", map[bool]string{true: "each worker's own, if its system has one", false: "NONE, since it is off in keepcut.yaml"}[p.Config.Sandbox]}}
	}
	policy := p.policy()
	if policy == nil {
		facts = append(facts, [2]string{"sandbox", "NONE, since " + p.unconfined() + ". The agent can read and write whatever you can."})
	} else {
		writable := []string{"its workspace"}
		for _, dir := range policy.Writable {
			writable = append(writable, input.Display(dir))
			if slices.ContainsFunc(policy.Hidden, func(hidden string) bool { return sandbox.Within(hidden, dir) }) {
				p.Warnf("%s is writable, so the agent can read and change the cases, runs or instructions in it; name a smaller folder", input.Display(dir))
			}
		}
		facts = append(facts, [2]string{"sandbox", sandbox.Name + ": the agent can write only to " + strings.Join(writable, ", ") + ". The network is not confined."})
	}
	for _, h := range p.InUse {
		if p.Stored.Rehearsed {
			break
		}
		login := p.Login(h)
		if len(login.Writable) > 0 {
			facts = append(facts, [2]string{"login", h.Name + " uses your stored login, so the agent can also read and write " + strings.Join(login.Writable, ", ") + ". A key or a token avoids that."})
		}
		if login.Subscription {
			facts = append(facts, [2]string{"login", h.Name + " is on a subscription: trials draw on your own allowance, and dollars are list-price equivalents."})
		}
		if login.Advice != "" {
			p.Warnf("%s does not seem to be logged in; %s", h.Name, login.Advice)
		}
	}
	return facts
}
