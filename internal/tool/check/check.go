// Package check finds the mistakes that would make a paid comparison meaningless, without calling a model.
package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/fidelity"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/run/preflight"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Document is what check found.
type Document struct {
	Schema   int       `json:"schema"`
	Coverage Coverage  `json:"coverage"`
	Cases    int       `json:"cases"`
	Rules    int       `json:"graders,omitempty"`
	Faults   []Finding `json:"faults"`
	Warnings []Finding `json:"warnings"`
}

// A Finding is something wrong, and what to do about it.
type Finding struct {
	// Kind is one of idle, answer, fixture, git, rehearsal, example, task, selector, arms, fidelity, cli, guard and server.
	Kind string `json:"kind"`
	// Subject is a case's path, an arm, a harness, a unit or a place in a file.
	Subject string `json:"subject"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
	// Code is set for a fault of the machine, and not of the repository.
	Code Code `json:"code,omitempty"`
}

// A Code names a fault that a program may need to tell from others.
type Code string

// The codes.
const (
	NotInstalled Code = "not_installed" // an agent CLI is not in PATH
	NotLoggedIn  Code = "not_logged_in"
)

func (f Finding) String() string { return fmt.Sprintf("%s: %s; %s", f.Subject, f.Problem, f.Fix) }

type checker struct {
	*Document
	plan *plan.Plan
	lab  *lab.Lab
	// usable holds the harnesses whose real CLI can be rehearsed.
	usable map[string]bool
	// idlePasses holds the names of the cases that an idle agent passes.
	idlePasses map[string]bool
	// faultyRules holds the names of the rule graders that get one of their examples wrong.
	faultyRules map[string]bool
	// appliedRules holds the names of the rule graders that applied, or may have, in some case's rehearsal.
	appliedRules map[string]bool
}

func (c *checker) fault(kind, subject, problem, fix string) {
	f := Finding{Kind: kind, Subject: subject, Problem: problem, Fix: fix}
	if !slices.Contains(c.Faults, f) {
		c.Faults = append(c.Faults, f)
	}
}

// All makes every check. The plan must come from Survey, and the lab must be prepared.
func All(ctx context.Context, p *plan.Plan, lab *lab.Lab) (*Document, error) {
	doc := &Document{Schema: spec.Schema, Cases: len(p.Project.Suite), Faults: []Finding{}, Warnings: []Finding{}}
	doc.Rules = len(p.Project.Rules)
	c := &checker{Document: doc, plan: p, lab: lab, usable: map[string]bool{}, idlePasses: map[string]bool{}}
	c.faultyRules = map[string]bool{}
	c.appliedRules = map[string]bool{}
	c.selectors()
	c.programs(ctx)
	for _, testCase := range p.Project.Suite {
		if c.fixture(ctx, testCase) {
			c.idle(ctx, testCase)
			c.rehearsal(ctx, testCase)
		}
		c.answer(testCase)
	}
	for _, rule := range p.Project.Rules {
		c.rule(ctx, rule)
		c.ruleHasTask(rule)
	}
	c.arms(ctx)
	c.fidelity(ctx)
	c.guard(ctx)
	c.servers()
	c.Coverage = Cover(p.Project, c.idlePasses, c.faultyRules)
	return c.Document, ctx.Err()
}

// Quick makes the checks that need no CLI and no preparation, for as long as ctx lasts.
func Quick(ctx context.Context, p *plan.Plan, lab *lab.Lab) []Finding {
	c := &checker{Document: &Document{}, plan: p, lab: lab, idlePasses: map[string]bool{}}
	for _, testCase := range p.Project.Suite {
		c.answer(testCase)
		if !testCase.Repo && ctx.Err() == nil {
			c.idle(ctx, testCase)
		}
	}
	for _, h := range p.Project.InUse {
		c.overlays(h.Name)
	}
	return c.Faults
}

// fidelity looks for text that the arm full lacks, or that the arm bare has.
func (c *checker) fidelity(ctx context.Context) {
	faults, warnings := fidelity.Compare(ctx, c.plan, c.lab)
	for _, f := range faults {
		c.fault("fidelity", f.Place(), f.Problem(), fidelity.Fix)
	}
	c.plan.Warnings = append(c.plan.Warnings, warnings...)
}

// guard checks that the shell guard works on each harness that can be rehearsed.
func (c *checker) guard(ctx context.Context) {
	for _, f := range preflight.GuardFaults(ctx, c.plan, c.lab, func(h *harness.Harness) bool { return h.Play != nil || c.usable[h.Name] }) {
		c.fault("guard", f.Subject, f.Problem, f.Fix)
	}
}

// servers warns of a rule that names an MCP server which is switched off in trials.
func (c *checker) servers() {
	for _, server := range c.plan.Project.Automation.Servers {
		everywhere := !slices.ContainsFunc(c.plan.Resolved, func(a plan.Arm) bool { return a.MCP[server].Command+a.MCP[server].URL == "" })
		if c.plan.Project.Config.ProjectMCP || everywhere {
			continue
		}
		for _, u := range c.plan.Project.Instructions.Units {
			if u.File.Delivered() && mentions(string(u.Text()), server) {
				c.Warnings = append(c.Warnings, Finding{
					Kind:    "server",
					Subject: u.ID,
					Problem: fmt.Sprintf("it names the MCP server %s, which is off, so trials cannot show its worth", server),
					Fix:     "set project_mcp: true, or pin it",
				})
			}
		}
	}
}

func mentions(text, server string) bool {
	words := strings.FieldsFunc(
		strings.ReplaceAll(text, "__", " "),
		func(r rune) bool { return strings.ContainsRune(" \t\r\n`'\"()[]*,.:;/", r) },
	)
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, server) })
}
