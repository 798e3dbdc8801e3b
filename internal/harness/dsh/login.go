package dsh

import (
	"os"
	"path"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/input"
	"github.com/keepcut/keepcut/internal/loan"
)

const credentialsFile = ".credentials.yaml"

// storedLogin returns the credentials in a dsh home, or nil if it has none.
func storedLogin(home string) *loan.Login {
	file := filepath.Join(home, credentialsFile)
	if _, err := os.Stat(file); err != nil {
		return nil
	}
	var stored struct {
		Records map[string]struct{ Payload struct{ Type string } }
	}
	data, _ := input.ReadBytes(file)  // the loan reports a file that cannot be read
	_ = yaml.Unmarshal(data, &stored) // a record of another shape is no OAuth login
	layout := loan.Layout{
		YAML: true, Access: "access", Refresh: "refresh", Expires: "expires",
		Path: func(record string) []string { return []string{"records", record, "payload"} },
	}
	for name, record := range stored.Records {
		if record.Payload.Type == "oauth" {
			layout.Entries = append(layout.Entries, name)
		}
	}
	return &loan.Login{Source: loan.File(file), Copy: path.Join(userDir, credentialsFile), Layout: layout}
}
