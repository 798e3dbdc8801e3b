package plan

import (
	"os"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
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
// It is an error if something that must be hidden cannot be.
func (p *Plan) policy() (*sandbox.Policy, error) {
	if p.unconfined() != "" {
		return nil, nil
	}
	checkouts, err := p.findCheckouts()
	if err != nil {
		return nil, err
	}
	// private are the user's own folders, and answers are what would tell the agent how to pass.
	private := slices.Concat(p.homes(), checkouts.all)
	answers := slices.Concat(checkouts.copies(p.withheld()), checkouts.history)
	if p.parcel != nil {
		answers = append(answers, sandbox.Normal(p.parcel.hidden...)...)
	}
	hidden := slices.Concat(private, answers)
	for _, dir := range slices.Concat(private, []string{p.Config.Dir}, p.Config.Readable) {
		// In a private folder too, since a credential may be a link that leads out of it.
		hidden = append(hidden, sandbox.Credentials(dir)...)
	}

	tools := sandbox.NewToolchains(private, p.Host)
	for _, list := range p.searchPaths() {
		tools.AddPath(list)
	}
	named, err := p.openCommands(tools, private, checkouts.top)
	if err != nil {
		return nil, err
	}
	hidden = append(hidden, tools.Hidden...)
	readable := slices.DeleteFunc(tools.Readable, func(path string) bool { return sandbox.WithinAny(path, answers) })

	// What the user names is readable wherever it is kept, even among the cases.
	readable = slices.Concat(readable, named, p.Config.Readable, p.packageFolders(), p.routeFiles())
	if self, err := os.Executable(); err == nil { // it is also the guard's hook
		readable = append(readable, self)
	}
	if p.parcel != nil {
		readable = append(readable, p.parcel.paths(p.parcel.Carried)...)
	}
	return &sandbox.Policy{
		Hidden:   sandbox.Normal(hidden...),
		Readable: sandbox.Normal(readable...),
		Writable: sandbox.Normal(p.Config.Writable...),
	}, nil
}

// searchPaths returns every value of PATH that a trial may have.
func (p *Plan) searchPaths() []string {
	lists := []string{p.Host["PATH"], p.Config.Env["PATH"]}
	for _, arm := range p.Resolved {
		lists = append(lists, arm.Env["PATH"])
	}
	for _, c := range p.Suite {
		lists = append(lists, c.Env["PATH"])
	}
	return distinct(lists)
}

// sandboxFacts says what the agent can read and write, and warns where that includes the answers.
func (p *Plan) sandboxFacts() [][2]string {
	if why := p.unconfined(); why != "" {
		return [][2]string{{"sandbox", "NONE, since " + why + ". The agent can read and write whatever you can."}}
	}
	withheld := p.withheld()
	writable := []string{"its workspace"}
	for _, dir := range sandbox.Outermost(sandbox.Normal(p.Config.Writable...)) {
		writable = append(writable, input.Display(dir))
		if slices.ContainsFunc(withheld, func(hidden string) bool { return sandbox.Within(hidden, dir) }) {
			p.Warnf(
				"%s is writable, so the agent can read and change the cases, runs or instructions in it; name a smaller folder",
				input.Display(dir),
			)
		}
	}
	facts := [][2]string{
		{"sandbox", sandbox.Name + ": the agent can write only to " + strings.Join(writable, ", ") + ". The network is not confined."},
	}
	var readable []string
	for _, path := range sandbox.Normal(p.Config.Readable...) {
		readable = append(readable, input.Display(path))
		if _, err := os.Stat(path); err != nil {
			p.Warnf("keepcut.yaml: readable names %s, which does not exist; correct the path, or remove it", input.Display(path))
		} else if sandbox.WithinAny(path, withheld) {
			p.Warnf("%s is readable, and is among the cases, runs or instructions; make sure that it gives no answer away", input.Display(path))
		}
	}
	if len(readable) > 0 {
		facts = append(facts, [2]string{"readable", "the agent can also read " + strings.Join(readable, ", ")})
	}
	return facts
}

// safetyFacts says what trials can do to this machine and to the user's account.
func (p *Plan) safetyFacts() (facts [][2]string) {
	if p.Remote {
		return [][2]string{
			{
				"sandbox",
				map[bool]string{true: "each worker's own, if its system has one", false: "NONE, since it is off in keepcut.yaml"}[p.Config.Sandbox],
			},
		}
	}
	facts = append(p.sandboxFacts(), p.endpointFacts()...)
	for _, h := range p.InUse {
		if p.Stored.Rehearsed {
			break
		}
		login := p.Login(h)
		if login.Stored != nil {
			facts = append(
				facts,
				[2]string{"login", h.Name + " gets a copy of your login from " + login.Stored.Source.String() + ", which the agent can read."},
			)
		}
		if len(login.Writable) > 0 {
			facts = append(
				facts,
				[2]string{"sandbox", "on " + h.Name + " the agent can also read and write " + strings.Join(login.Writable, ", ") + "."},
			)
		}
		if login.Subscription {
			facts = append(
				facts,
				[2]string{"login", h.Name + " is on a subscription: trials draw on your own allowance, and dollars are list-price equivalents."},
			)
		}
		if login.Advice != "" {
			p.Warnf("%s does not seem to be logged in; %s", h.Name, login.Advice)
		}
	}
	return facts
}
