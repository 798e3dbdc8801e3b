package dsh

import (
	"cmp"

	"github.com/keepcut/keepcut/internal/harness"
)

// connect names a route. The user's own settings reach a trial only through --dsh-home and --model-patch, and then whole.
func (s *setup) connect(o harness.Origin, r *harness.Route) error {
	env := r.Env.With(o.Configured)
	r.Endpoint = r.Address(cmp.Or(env[urlVariable], "https://api.deepseek.com"))
	if s.home != "" || s.modelPatch != "" {
		r.Endpoint += ", unless your dsh settings name another provider"
	}
	r.Credential = harness.KeyIn(env, keyVariable)
	return nil
}
