package project

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
)

// Unconfined returns why trials run with no sandbox, or "" if they have one.
func (p *Project) Unconfined() string {
	if !p.Config.Sandbox {
		return "it is off in keepcut.yaml"
	}
	if err := sandbox.Check(); err != nil {
		return err.Error()
	}
	return ""
}

// isSystem reports whether a folder belongs to the system, so that hiding it would stop every program.
func isSystem(dir string) bool {
	return slices.Contains(sandbox.Normal("/", "/bin", "/sbin", "/usr", "/usr/bin", "/usr/sbin", "/usr/local", "/etc", "/dev", "/var"), dir)
}

// Homes returns $HOME and the account's own home folder.
func (p *Project) Homes() []string {
	homes := []string{p.Options.Host["HOME"]}
	if account, err := user.Current(); err == nil { // a container may have no entry for its user
		homes = append(homes, account.HomeDir)
	}
	var private []string
	for _, home := range sandbox.Normal(homes...) {
		if !isSystem(home) {
			private = append(private, home)
			continue
		}
		// Service accounts have a system folder as their home. Only the dot files there belong to the user.
		entries, _ := os.ReadDir(home)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				private = append(private, filepath.Join(home, entry.Name()))
			}
		}
	}
	return sandbox.Normal(private...)
}

// Withheld returns the paths that trials must not read: cases, runs, instructions and the plugins under test.
func (p *Project) Withheld() []string {
	hidden := slices.Concat(p.Private, p.omittedFromBase())
	for _, plug := range p.Plugins {
		if plug.Dir != p.Config.Dir {
			hidden = append(hidden, plug.Dir)
		}
	}
	for _, f := range p.Instructions.Files {
		if f.Kind == instruction.Skill {
			hidden = append(hidden, filepath.Dir(f.Source))
		} else if !f.Borrowed {
			hidden = append(hidden, f.Source)
		}
	}
	return sandbox.Outermost(sandbox.Normal(hidden...))
}
