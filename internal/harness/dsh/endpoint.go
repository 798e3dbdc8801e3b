package dsh

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness"
)

// connect describes a route. dsh's own settings are not picked apart: they reach a trial
// whole, and only through --dsh-home and --model-patch.
func (s *setup) connect(o harness.Origin, r *harness.Route) error {
	env := r.Env.With(o.Configured)
	r.Endpoint = r.Address(cmp.Or(env[urlVariable], "https://api.deepseek.com/anthropic"))
	if s.home != "" || s.modelPatch != "" {
		r.Endpoint += ", unless your dsh settings name another provider"
	}
	r.Credential = harness.KeyIn(env, keyVariable)
	if s.home == "" {
		return nil
	}

	// dsh would move this file into the profile at the start of every trial.
	oldSettings := filepath.Join(s.home, "settings.yaml")
	if _, err := os.Stat(oldSettings); err == nil {
		r.Notes = append(r.Notes, input.Display(oldSettings)+" is not carried over; give its settings in --model-patch")
	}

	dotenvPath := filepath.Join(s.home, dotenvFile)
	dotenv, err := harness.ReadDotenv(dotenvPath)
	if len(dotenv) > 0 {
		r.Uses(dotenvPath)
		r.Secrets = append(r.Secrets, redact.Likely(dotenv)...)
		r.Credential = cmp.Or(r.Credential, harness.KeyIn(dotenv, keyVariable))
	}
	return err
}
