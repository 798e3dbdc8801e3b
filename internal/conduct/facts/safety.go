package facts

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/harness"
)

// safety says what trials can do to this machine and to the user's account.
func (d *description) safety() {
	switch {
	case !d.project.Options.Remote:
		d.sandbox()
		d.endpoints()
		d.logins()
	case d.project.Config.Sandbox:
		d.add("sandbox", "each worker's own, if its system has one")
	default:
		d.add("sandbox", "NONE, since it is off in keepcut.yaml")
	}
}

// sandbox says what the agent can read and write, and warns if that includes cases, runs or instructions.
func (d *description) sandbox() {
	if reason := d.project.Unconfined(); reason != "" {
		d.add("sandbox", "NONE, since "+reason+". The agent can read and write whatever you can.")
		return
	}
	withheld := d.project.Withheld()
	writable := []string{"its workspace"}
	for _, dir := range sandbox.Outermost(sandbox.Normal(d.project.Config.Writable...)) {
		shown := input.Display(dir)
		writable = append(writable, shown)
		if slices.ContainsFunc(withheld, func(hidden string) bool { return sandbox.Within(hidden, dir) }) {
			d.warnf("%s is writable, so the agent can read and change the cases, runs or instructions in it; name a smaller folder", shown)
		}
	}
	d.add("sandbox", sandbox.Name+": the agent can write only to "+strings.Join(writable, ", ")+". The network is not confined.")

	readable := sandbox.Normal(d.project.Config.Readable...)
	for _, path := range readable {
		shown := input.Display(path)
		if _, err := os.Stat(path); err != nil {
			d.warnf("keepcut.yaml: readable names %s, which does not exist; correct the path, or remove it", shown)
		} else if sandbox.WithinAny(path, withheld) {
			d.warnf("%s is readable, and is among the cases, runs or instructions; make sure that it gives no answer away", shown)
		}
	}
	if len(readable) > 0 {
		d.add("readable", "the agent can also read "+displayAll(readable))
	}
}

// endpoints says where each harness sends its requests, and who pays for them.
func (d *description) endpoints() {
	granted := d.plan.RouteFiles()
	for _, h := range d.plan.Connected() {
		if h.Connect == nil {
			continue
		}
		shown := map[string]bool{}
		for _, origin := range d.plan.Origins(h) {
			route, err := h.Route(origin)
			if err != nil {
				d.warnf("%s: %v", h.Name, err)
				continue
			}
			route.Readable = slices.DeleteFunc(route.Readable, func(path string) bool { return !slices.Contains(granted, path) })
			line := h.Name + " → " + describeRoute(route, h.LoginOn(origin, route))
			if shown[line] || route.Endpoint == "" {
				continue
			}
			shown[line] = true
			d.add("endpoint", line)
			for _, note := range route.Notes {
				d.warnf("%s: %s", h.Name, note)
			}
		}
	}
}

func describeRoute(route harness.Route, login harness.Login) string {
	var payer string
	switch {
	case login.Advice != "":
		payer = "with no login"
	case login.Subscription:
		payer = "paid by your subscription"
	case route.Credential == "" && login.Stored == nil && route.NoStoredLogin:
		payer = "with no key"
	default:
		payer = "billed to " + cmp.Or(route.Credential, "your stored key")
	}
	text := route.Endpoint + ", " + payer
	if len(route.Sources) > 0 {
		text += "; settings from " + displayAll(route.Sources)
	}
	if len(route.Readable) > 0 {
		text += "; the agent can read " + displayAll(route.Readable)
	}
	return text
}

// logins says how a live run uses the user's login for each harness.
func (d *description) logins() {
	if d.plan.Stored.Rehearsed {
		return
	}
	for _, h := range d.project.InUse {
		login := d.project.Login(h)
		if login.Stored != nil {
			d.add("login", h.Name+" gets a copy of your login from "+login.Stored.Source.String()+", which the agent can read.")
		}
		if len(login.Writable) > 0 {
			d.add("sandbox", "on "+h.Name+" the agent can also read and write "+strings.Join(login.Writable, ", ")+".")
		}
		if login.Subscription {
			d.add("login", h.Name+" is on a subscription: trials draw on your own allowance, and dollars are list-price equivalents.")
		}
		if login.Advice != "" {
			d.warnf("%s does not seem to be logged in; %s", h.Name, login.Advice)
		}
	}
}

func displayAll(paths []string) string {
	var shown []string
	for _, path := range paths {
		shown = append(shown, input.Display(path))
	}
	return strings.Join(shown, ", ")
}
