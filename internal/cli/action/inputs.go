package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
)

// inputs holds the inputs of action.yml as arguments for keepcut, which checks their values.
// Each input is one argument, --NAME=VALUE, so no value can become another flag.
type inputs struct {
	dir          string
	check, weigh []string
	// compare is nil unless a paid comparison was asked for.
	compare []string
	// command makes the comparison: run or certify.
	command string
}

func readInputs(getenv func(string) string) (inputs, error) {
	get := func(name string) string {
		return strings.TrimSpace(getenv("KEEPCUT_ACTION_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
	}
	flags := func(names ...string) (args []string) {
		for _, name := range names {
			if value := get(name); value != "" {
				args = append(args, "--"+name+"="+value)
			}
		}
		return args
	}
	in := inputs{dir: cmp.Or(get("working-directory"), "."), check: flags("harness"), weigh: flags("harness", "max-tokens")}
	var faults []error
	if info, err := os.Stat(in.dir); err != nil || !info.IsDir() {
		faults = append(faults, fmt.Errorf("working-directory: %q is not a folder; check the repository out first", in.dir))
	}
	changed := strings.ToLower(cmp.Or(get("changed"), "false"))
	failOn := cmp.Or(get("fail-on"), "regression")
	if changed != "true" && changed != "false" {
		faults = append(faults, fmt.Errorf("changed: %q is neither true nor false", changed))
	}
	in.command = "run"
	if failOn != "regression" && failOn != "never" && failOn != "uncertified" {
		faults = append(faults, fmt.Errorf("fail-on: %q is neither regression nor never nor uncertified", failOn))
	}
	switch {
	case get("against") == "":
		// A workflow expression may have evaluated to "". A job that was meant to compare must not pass without comparing.
		if failOn == "uncertified" {
			faults = append(faults, errors.New("fail-on: uncertified needs against; give it a git ref"))
		}
		if changed == "true" || flags("budget", "model", "runs", "max-trials") != nil {
			faults = append(faults, errors.New("budget, changed, model, runs and max-trials are for a comparison, but against is empty; "+
				"give it a git ref, or leave them out"))
		}
	case get("budget") == "":
		faults = append(faults, errors.New("against runs trials on a real model; set budget to the most that they may cost, in US dollars"))
	case failOn == "uncertified":
		in.command = "certify"
		in.compare = flags("against", "budget", "harness", "model", "max-trials")
		if get("runs") != "" {
			faults = append(faults, errors.New("runs: with fail-on: uncertified, keepcut chooses how many trials to run; leave runs out"))
		}
	default:
		in.compare = flags("against", "budget", "harness", "model", "runs", "max-trials")
		if changed == "true" {
			in.compare = append(in.compare, "--changed")
		}
		if failOn != "never" {
			in.compare = append(in.compare, "--fail-on="+failOn)
		}
	}
	return in, errors.Join(faults...)
}
