package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/schema"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/tool/audit"
)

func (a *app) schemaCommand() *cobra.Command {
	schemas := map[string]func() (*schema.Schema, error){
		"config":  config.JSONSchema,
		"case":    suite.JSONSchema,
		"graders": suite.RulesSchema,
		"result":  result.JSONSchema,
		"audit":   audit.JSONSchema,
	}
	names := slices.Sorted(maps.Keys(schemas))
	return &cobra.Command{
		Use:   "schema config|case|graders|result|audit",
		Short: "Print the JSON Schema of the configuration, a case or a result",
		Long: `Prints the JSON Schema of keepcut.yaml, of a case.yaml, of evals/graders.yaml, or of what
run --json, ablate --json, report --format json and audit --json print. An editor can complete
and check keys with it.`,
		Example:   `  keepcut schema case > case.schema.json`,
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one schema: config, case, graders, result or audit")
			}
			generate := schemas[args[0]]
			if generate == nil {
				return fmt.Errorf("unknown schema %q; %s", args[0], input.Suggest(args[0], names))
			}
			s, err := generate()
			if err != nil {
				return err
			}
			data, err := schema.Marshal(s)
			if err == nil {
				_, err = a.stdout.Write(data)
			}
			return err
		},
	}
}
