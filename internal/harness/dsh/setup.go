package dsh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

const (
	stockProfile = "headless"
	// ownProfile is the default profile under --dsh-home, so that keepcut installs no package in a profile that the user works with.
	ownProfile   = "keepcut"
	patchFile    = "cordis.patch.yml"
	manifestFile = "package.json"
	dotenvFile   = ".env"
)

// A setup holds the values of dsh's flags. A path is absolute, or "" if its flag was not given.
// In dsh, a profile is a folder of settings and plugins, and a patch is a YAML file whose rows change those settings.
type setup struct {
	home, profile string
	modelPatch    string
	modelRows     []byte // the content of modelPatch
	pkg           string // a path, or a name for pnpm
	skipInstall   bool
}

func settings() []harness.Setting {
	return []harness.Setting{
		{Name: "dsh", Usage: "the dsh `program` (default: dsh, in PATH)"},
		{Name: "dsh-home", Usage: "the `folder` with dsh's profiles and login (default: a fresh one for each trial)"},
		{Name: "profile", Usage: "the dsh `profile` in --dsh-home, created if missing (default: " + ownProfile + ")"},
		{Name: "model-patch", Usage: "a dsh patch `file` that selects the provider and model"},
		{Name: "package", Usage: "a dsh plugin to install in the profile: a path or a `package` name"},
		{Name: "skip-install", Usage: "do not install --package again", Switch: true},
	}
}

func (s *setup) configure(h *harness.Harness, values map[string]string) error {
	var errs []error
	// existing returns the absolute path that a flag names. If nothing of that kind is there, it records an error.
	existing := func(flag, kind string) string {
		if values[flag] == "" {
			return ""
		}
		name, err := filepath.Abs(values[flag])
		info, statErr := os.Stat(name)
		wrongKind := statErr == nil && (kind == "folder" && !info.IsDir() || kind == "file" && info.IsDir())
		if err != nil || statErr != nil || wrongKind {
			errs = append(errs, fmt.Errorf("--%s: there is no %s %s", flag, kind, values[flag]))
			return ""
		}
		return name
	}
	*s = setup{
		home:        existing("dsh-home", "folder"),
		modelPatch:  existing("model-patch", "file"),
		profile:     cmp.Or(values["profile"], ownProfile),
		pkg:         values["package"],
		skipInstall: values["skip-install"] == "true",
	}
	h.Program = cmp.Or(values["dsh"], h.Program)
	if strings.Contains(values["dsh"], "/") {
		h.Program = existing("dsh", "file")
	}
	if s.modelPatch != "" {
		var err error
		s.modelRows, err = input.ReadBytes(s.modelPatch)
		errs = append(errs, err)
	}
	// pnpm runs in the profile's folder, where a relative path would mean something else.
	_, statErr := os.Stat(s.pkg)
	packageIsPath := statErr == nil || filepath.IsAbs(s.pkg) || strings.HasPrefix(s.pkg, ".")
	if packageIsPath {
		s.pkg = existing("package", "folder or archive")
	} else if strings.HasPrefix(s.pkg, "-") {
		errs = append(errs, fmt.Errorf("--package: %q is neither a path nor a package name", s.pkg))
	}
	if !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(s.profile) {
		errs = append(errs, fmt.Errorf("--profile: %q is not a profile's name; use letters, digits and dashes", s.profile))
	}
	if values["dsh-home"] == "" {
		s.profile = stockProfile
		if values["package"] != "" || cmp.Or(values["profile"], stockProfile) != stockProfile {
			errs = append(errs, errors.New("--profile and --package need a folder to keep the profile in; add --dsh-home"))
		}
	}
	return errors.Join(errs...)
}

// version returns the program's version, and after a + a hash of the settings
// that change what the agent observes. The hash is the same before and after prepare has run.
func (s *setup) version(ctx context.Context, program string) (string, error) {
	version, err := harness.AskVersionWith(ctx, program, homeVariable) // the Python wheel's dsh needs it even for this
	if err != nil || s.home == "" && s.modelPatch == "" {
		return version, err
	}
	parts := []string{s.profile, s.pkg, string(s.modelRows)}
	if s.home != "" {
		parts = append(parts, rowsOf(filepath.Join(s.home, patchFile)), rowsOf(filepath.Join(s.profileDir(), patchFile)))
	}
	return fmt.Sprintf("%s+%.12s", version, spec.HashOf(parts)), nil
}

// rowsOf returns a patch file without its comments, so that a new profile's empty patch equals no patch.
func rowsOf(name string) string {
	data, _ := input.ReadBytes(name) // dsh itself reports an unreadable patch
	return strings.TrimSpace(regexp.MustCompile(`(?m)^(#.*|\[\])$`).ReplaceAllString(string(data), ""))
}

func (s *setup) profileDir() string { return filepath.Join(s.home, "profiles", s.profile) }

func (s *setup) hasProfile() bool {
	_, err := os.Stat(filepath.Join(s.profileDir(), manifestFile))
	return err == nil
}

// prepare creates the profile and installs the package in it.
func (s *setup) prepare(run func(harness.Preparation) error) error {
	if s.home == "" {
		return nil
	}
	// pnpm's store must outlive the run: it refuses to add to a profile whose store has moved.
	kept := filepath.Join(s.home, ".keepcut")
	step := harness.Preparation{
		Env: workspace.Env{
			homeVariable:             s.home,
			"DSH_TELEMETRY_DISABLED": "1",
			"PNPM_HOME":              filepath.Join(kept, "pnpm"),
			"XDG_DATA_HOME":          filepath.Join(kept, "xdg-data"),
			"XDG_CACHE_HOME":         filepath.Join(kept, "xdg-cache"),
		},
		Reads:  []string{filepath.Join(s.home, patchFile)},
		Writes: []string{filepath.Join(s.home, "profiles"), kept},
	}
	if !s.hasProfile() {
		step.Args = []string{"--profile", s.profile}
		if s.profile != stockProfile { // dsh creates the stock profile itself, and refuses to copy onto it
			step.Args = append(step.Args, "--from-default-profile", stockProfile)
		}
		// This creates the profile without starting it. A start would move the user's settings.yaml into it.
		step.Args = append(step.Args, "--dump-config")
		if err := run(step); err != nil {
			return err
		}
	}
	if s.pkg == "" || s.skipInstall {
		return nil
	}
	step.Args = []string{"plugin", "--profile", s.profile, "add", s.pkg}
	if filepath.IsAbs(s.pkg) {
		step.Reads = append(step.Reads, s.pkg)
	}
	return run(step)
}
