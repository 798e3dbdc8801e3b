// Package cli turns keepcut's command line into calls, one file a command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	xterm "golang.org/x/term"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/base/version"
	"github.com/keepcut/keepcut/internal/cli/help"
	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/harness/relay"
	"github.com/keepcut/keepcut/internal/harness/startup"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/run/hook"
	"github.com/keepcut/keepcut/internal/workspace"
	"github.com/keepcut/keepcut/internal/workspace/toolcache"
)

// The exit codes. A signal gives 128 plus its number.
const (
	exitFault      = 1 // a gate failed, or check found a fault
	exitUsage      = 2 // bad usage or input, or not confirmed, and nothing ran
	exitIncomplete = 3 // a cap was reached, or trials stayed in error
)

// An exitError carries an exit code other than exitUsage.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// errAlreadyPrinted has no message. It is for an exitError whose reason the command has printed.
var errAlreadyPrinted = errors.New("")

// An app holds the streams and the environment that every command uses.
type app struct {
	stdin          *os.File
	stdout, stderr io.Writer
	// out and log describe stdout and stderr.
	out, log term.Terminal
	host     workspace.Env
	// redactor knows more secrets once a project is loaded.
	redactor *redact.Redactor
	// remote is nil unless trials run on other machines.
	remote conduct.Remote
}

// load reads the project, and learns its secrets before any of its text is printed.
func (a *app) load(o project.Options) (*project.Project, error) {
	o.Host = a.host
	o.Remote = a.remote != nil
	p, err := project.Load(o)
	if err != nil {
		return nil, err
	}
	a.redactor = p.Redactor()
	return p, nil
}

// console returns the app's streams for conduct. Call it after load, so that its redactor knows the project's secrets.
func (a *app) console() conduct.Console {
	return conduct.Console{Stdout: a.stdout, Stderr: a.stderr, Out: a.out, Log: a.log, Redactor: a.redactor, Confirm: a.confirm}
}

// say prints one line on stderr.
func (a *app) say(text string) { fmt.Fprintln(a.stderr, term.Plain(text)) }

// warn prints warnings. A closed stderr must not stop a report, so it returns no error.
func (a *app) warn(warnings ...string) { _ = term.Warnings(a.stderr, a.log, warnings) }

// Main runs keepcut with the arguments of this process, and returns its exit code.
func Main() int { return execute((*app).root) }

// execute runs a program's root command, and returns the exit code.
func execute(root func(*app) *cobra.Command) int {
	// keepcut also starts itself as a helper process. Each of these calls returns only if this process is not that helper.
	hook.Main()
	relay.Main()
	startup.Main()
	toolcache.Main()
	process.Main()
	limitMemory()
	a := &app{stdin: os.Stdin, host: workspace.Host(), redactor: redact.New()}
	a.stdout, a.stderr = redacting{a, os.Stdout}, redacting{a, os.Stderr}
	a.out, a.log = a.terminal(os.Stdout), a.terminal(os.Stderr)
	ctx, stop := interruptible()
	defer stop()
	err := root(a).ExecuteContext(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		return 0
	}
	if message := term.PlainLines(err.Error()); message != "" {
		fmt.Fprintln(a.stderr, message)
	}
	return exitCode(err)
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if _, ok := errors.AsType[conduct.GateError](err); ok {
		return exitFault
	}
	if _, ok := errors.AsType[conduct.IncompleteError](err); ok {
		return exitIncomplete
	}
	return exitUsage
}

// A redacting writer hides secrets. All terminal output passes through one.
// Callers write whole lines, so that no secret is split between two writes.
type redacting struct {
	app *app
	w   io.Writer
}

func (r redacting) Write(p []byte) (int, error) {
	if _, err := r.w.Write(r.app.redactor.Bytes(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (a *app) terminal(f *os.File) term.Terminal {
	width, _, err := xterm.GetSize(int(f.Fd()))
	if err != nil || a.host["TERM"] == "dumb" {
		return term.Terminal{}
	}
	if width <= 0 {
		width = 80
	}
	return term.Terminal{Width: width, Color: a.host["NO_COLOR"] == ""}
}

// interruptible returns a context that ends at the first signal. A second signal
// ends keepcut at once, and the supervisor processes then end the agents.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // under nohup, SIGHUP stays ignored
			signal.Notify(signals, s)
		}
	}
	// A closed pipe, as with `| head`, must not end paid trials.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		cancel(exitError{128 + int(number), fmt.Errorf("stopped by a signal: %s", number)})
		<-signals
		os.Exit(128 + int(number))
	}()
	return ctx, func() { cancel(nil) }
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "keepcut",
		Short: "Find out which of your coding agent's instructions earn their tokens",
		Long: `keepcut tells you which of your coding agent's instructions work and earn their
tokens. It reads your saved conversations, and runs your real agent CLI with and
without each rule. A command that costs money shows its price, and asks first.`,
		Example: `  keepcut audit                               # what did my rules cost and do?
  keepcut ablate --unit 'CLAUDE.md#testing'   # does this rule earn its tokens?
  keepcut certify                             # is my edit of the rules safe?`,
	}
	root.AddCommand(
		a.demoCommand(),
		a.auditCommand(),
		a.briefCommand(),
		a.initCommand(),
		a.weighCommand(),
		a.checkCommand(),
		a.runCommand(),
		a.ablateCommand(),
		a.pruneCommand(),
		a.certifyCommand(),
		a.reportCommand(),
		a.runsCommand(),
		a.compareCommand(),
		a.regradeCommand(),
		a.judgeCommand(),
		a.scanCommand(),
		a.probeCommand(),
		a.schemaCommand(),
		a.cleanCommand(),
	)
	return a.prepare(root)
}

// prepare applies the settings that the root commands of keepcut and keepcut-fleet share.
func (a *app) prepare(root *cobra.Command) *cobra.Command {
	root.Version = version.String()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Name() == cobra.ShellCompRequestCmd {
			unquoteUsages(root)
		}
		if runtime.GOOS == "windows" {
			return errors.New("keepcut runs on Linux and macOS; on Windows, run it inside WSL (wsl --install)")
		}
		return nil
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		_, err := io.WriteString(cmd.OutOrStderr(), help.Usage(cmd, a.out.Width))
		return err
	})
	root.SetFlagErrorFunc(flagError)
	addCompletion(root)
	return root
}

// Commands returns keepcut's commands, for the manual to describe and to parse its examples with.
// They cannot be run; use Main for that.
func Commands() *cobra.Command { return (&app{}).root() }
