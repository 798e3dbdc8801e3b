package workspace

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Env holds environment variables by name.
type Env map[string]string

// Host returns this process's environment.
func Host() Env {
	env := Env{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// Pick returns the named variables that are set. A name that ends in * is a prefix.
func (e Env) Pick(names ...string) Env {
	picked := Env{}
	for _, name := range names {
		prefix, many := strings.CutSuffix(name, "*")
		if !many {
			if e[name] != "" {
				picked[name] = e[name]
			}
			continue
		}
		for n, value := range e {
			if strings.HasPrefix(n, prefix) && value != "" {
				picked[n] = value
			}
		}
	}
	return picked
}

// With returns a copy of e, overridden by others in turn.
func (e Env) With(others ...Env) Env {
	merged := Env{}
	maps.Copy(merged, e)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}

// List returns the variables as NAME=value, in order.
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

// Env returns the environment that every command in the slot starts with. From host it takes only PATH, the locale and the
// user's name. It adds the variables that lead toolchains to their caches.
func (s *Slot) Env(host Env) Env {
	env := Env{"LANG": "C.UTF-8"}.With(host.Pick("PATH", "LANG", "USER", "LOGNAME"), Env{
		"HOME":                s.Home,
		"TMPDIR":              s.Temp,
		"PWD":                 s.Work,
		"TERM":                "dumb",
		"GIT_CONFIG_GLOBAL":   s.gitConfig(),
		"GIT_CONFIG_NOSYSTEM": "1",
		// Git must not find a repository above the workspace.
		"GIT_CEILING_DIRECTORIES": filepath.Dir(s.Work),
	})
	if s.tools != nil {
		maps.Copy(env, s.tools.Caches.Env(s.Home, s.warmDir()))
	}
	return env
}
