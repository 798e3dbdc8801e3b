package dsh

import (
	"os"
	"path"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/workspace"
)

const credentialsFile = ".credentials.yaml"

func (s *setup) login(host workspace.Env) harness.Login {
	switch {
	case s.home != "":
		return harness.Login{Stored: storedLogin(s.home)}
	case host[keyVariable] == "" && s.modelPatch == "": // a patch may name another provider, with its own key
		return harness.Login{Advice: "set " + keyVariable + ", or name the folder that holds your login with --dsh-home"}
	}
	return harness.Login{}
}

// loginRows makes dsh read the stored login, if a live trial has a stored login and no key.
// By default, the headless profile reads only keys from the environment.
func (s *setup) loginRows(l harness.Launch) []row {
	if l.Rehearsal != "" || l.Route.Credential != "" || s.home == "" || storedLogin(s.home) == nil {
		return nil
	}
	return []row{{ID: "credentials", Disabled: new(false)}}
}

// storedLogin returns the credentials in a dsh home, or nil if it has none.
func storedLogin(home string) *logins.Login {
	file := filepath.Join(home, credentialsFile)
	if _, err := os.Stat(file); err != nil {
		return nil
	}
	var stored struct {
		Records map[string]struct{ Payload struct{ Type string } }
	}
	data, _ := input.ReadBytes(file)  // Manager.CopyTo reports a file that cannot be read
	_ = yaml.Unmarshal(data, &stored) // a record of another shape is no OAuth login
	layout := logins.Layout{
		YAML: true, Access: "access", Refresh: "refresh", Expires: "expires",
		Path: func(record string) []string { return []string{"records", record, "payload"} },
	}
	for name, record := range stored.Records {
		if record.Payload.Type == "oauth" {
			layout.Entries = append(layout.Entries, name)
		}
	}
	return &logins.Login{Source: logins.File(file), HomePath: path.Join(userDir, credentialsFile), Layout: layout}
}
