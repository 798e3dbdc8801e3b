// Package fleetcli turns the command line of keepcut-fleet into calls.
package fleetcli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/cli"
	"github.com/keepcut/keepcut/internal/fleet"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/workspace"
)

type program struct {
	cli.Front
	settings fleet.Settings
}

// Root returns the commands.
func Root(front cli.Front) *cobra.Command {
	p := &program{Front: front}
	root := &cobra.Command{
		Use:   "keepcut-fleet",
		Short: "Run keepcut's trials on many machines",
		Long: `Runs and ablations, with their trials on workers that a Temporal server keeps busy.
The result is an ordinary run, which keepcut report and keepcut prune read.`,
		Example: `  keepcut-fleet worker --store /mnt/keepcut -j 4     # on each machine
  keepcut-fleet run --store /mnt/keepcut --runs 20   # in the project`,
	}
	p.settings.Register(root.PersistentFlags())
	root.AddCommand(append(p.trialCommands(), p.workerCommand(), p.statusCommand(), p.attachCommand(), p.cancelCommand())...)
	return root
}

// connected wraps a command's function. The wrapper turns on redaction of this machine's secrets, and connects to the fleet.
func (p *program) connected(do func(*cobra.Command, *fleet.Fleet, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p.Redactor()
		warnings := io.Discard
		if cmd.Name() == "worker" {
			warnings = cmd.ErrOrStderr()
		}
		f, err := p.settings.Connect(cmd.Context(), warnings)
		if err != nil {
			return err
		}
		defer f.Close()
		return do(cmd, f, args)
	}
}

func (p *program) workerCommand() *cobra.Command {
	var jobs int
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run trials, with this machine's agent CLIs and keys",
		Long: `Takes trials until it gets a signal, and then finishes those in hand. It needs no checkout.
Whoever can start a run in its namespace and write to its store can run any code as this user.`,
		Example: "  keepcut-fleet worker --store s3://evals/keepcut -j 4",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if jobs < 1 {
				return errors.New("-j: give a whole number, 1 or more")
			}
			return nil
		},
		RunE: p.connected(func(cmd *cobra.Command, f *fleet.Fleet, _ []string) error {
			if err := f.NeedStore(); err != nil {
				return err
			}
			return f.Work(cmd.Context(), workspace.Host(), jobs, func(text string) { cmd.PrintErrln(term.PlainLines(text)) })
		}),
	}
	cmd.Flags().IntVarP(&jobs, "jobs", "j", 1, "run `N` trials at once")
	return cmd
}

// runID returns the id of the run that an argument names. The argument is an id, a run's folder, or "latest".
func (p *program) runID(name, out string) (string, error) {
	root, err := p.Runs(out)
	if err != nil {
		return "", err
	}
	run, err := store.Find(root, name, "")
	if err == nil {
		return run.Plan.Run, nil
	}
	if name == store.Latest {
		return "", errors.New("no run is stored here; give an id, as keepcut-fleet status lists them")
	}
	return name, nil
}

func (p *program) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status [RUN]",
		Short:   "Say how far a run has come, or all that are going",
		Example: "  keepcut-fleet status\n  keepcut-fleet status latest --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: p.connected(func(cmd *cobra.Command, f *fleet.Fleet, runs []string) (err error) {
			if len(runs) == 0 {
				runs, err = f.Running(cmd.Context())
			} else {
				runs[0], err = p.runID(runs[0], "")
			}
			all := []fleet.Status{}
			for _, run := range runs {
				status, statusErr := f.Status(cmd.Context(), run)
				err = errors.Join(err, statusErr)
				if statusErr == nil {
					all = append(all, status)
				}
			}
			switch {
			case err != nil && len(all) == 0:
				return err
			case asJSON:
				return errors.Join(err, term.JSON(cmd.OutOrStdout(), struct {
					Schema int            `json:"schema"`
					Runs   []fleet.Status `json:"runs"`
				}{spec.Schema, all}))
			}
			_, printErr := io.WriteString(cmd.OutOrStdout(), table(all))
			return errors.Join(err, printErr)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document on stdout")
	return cmd
}

func table(all []fleet.Status) string {
	if len(all) == 0 {
		return "No run is going.\n"
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "run\tstate\ttrials\tin flight\tqueued\tspend\tnote")
	for _, s := range all {
		done := fmt.Sprint(s.Done)
		spent := "unknown"
		if s.Planned > 0 {
			done += fmt.Sprintf("/%d", s.Planned)
		}
		if s.Rehearsed {
			spent = "rehearsed"
		} else if s.Spent != nil {
			spent = term.Dollars(*s.Spent)
		}
		fmt.Fprintf(
			w,
			"%s\t%s\t%s\t%d\t%d\t%s\t%s\n",
			term.Plain(s.Run),
			s.State,
			done,
			s.InFlight,
			s.Queued,
			spent,
			term.Plain(strings.TrimSpace(s.Stage+" "+s.Reason)),
		)
	}
	_ = w.Flush() // writing to memory cannot fail
	return text.String()
}

func (p *program) attachCommand() *cobra.Command {
	var out string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "attach [RUN]",
		Short:   "Follow a run, and fetch it into an ordinary run folder",
		Long:    "Works from any machine, while the run goes on or after it has ended, and exits as run or ablate would have.",
		Example: "  keepcut-fleet attach\n  keepcut-fleet attach 20260102-030405-abcd --out runs",
		Args:    cobra.MaximumNArgs(1),
		RunE: p.connected(func(cmd *cobra.Command, f *fleet.Fleet, args []string) error {
			name := store.Latest
			if len(args) > 0 {
				name = args[0]
			}
			id, err := p.runID(name, out)
			if err != nil {
				return err
			}
			root, err := p.Runs(out)
			if err != nil {
				return err
			}
			run, err := f.Open(cmd.Context(), id, root, p.Redactor())
			if err != nil {
				return err
			}
			defer run.Close()
			return p.Attach(cmd.Context(), &remote{fleet: f}, run, asJSON)
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "store the run under `DIR` (default .keepcut/runs)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document on stdout")
	return cmd
}

func (p *program) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel RUN",
		Short:   "End a run's trials; what has finished is kept, and --resume goes on",
		Example: "  keepcut-fleet cancel 20260102-030405-abcd",
		Args:    cobra.ExactArgs(1),
		RunE: p.connected(func(cmd *cobra.Command, f *fleet.Fleet, args []string) error {
			id, err := p.runID(args[0], "")
			if err != nil {
				return err
			}
			going, err := f.Cancel(cmd.Context(), id)
			if err == nil {
				state := "had already ended"
				if going {
					state = "is being cancelled"
				}
				cmd.Println(term.Plain(fmt.Sprintf("The run %s %s. keepcut-fleet attach %[1]s fetches what it has.", id, state)))
			}
			return err
		}),
	}
}
