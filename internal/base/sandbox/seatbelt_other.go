//go:build !linux

package sandbox

import (
	"fmt"
	"os/exec"
)

// Name is what the sandbox is called on this system.
const Name = "Seatbelt"

const launcher = "/usr/bin/sandbox-exec"

// Check returns an error if this machine cannot run the sandbox.
func Check() error {
	if err := exec.Command(launcher, "-p", Policy{}.profile(), "/usr/bin/true").Run(); err != nil {
		return fmt.Errorf("%s does not work here: %w", launcher, err)
	}
	return nil
}

// A Box is a policy that is ready to be applied.
type Box struct{ profile string }

// New prepares a policy.
func New(p Policy) (*Box, error) { return &Box{p.profile()}, nil }

// Start starts a confined program. The function start must start a program with the arguments that it is given.
func (b *Box) Start(args []string, start func(args []string) error) error {
	return start(append([]string{launcher, "-p", b.profile}, args...))
}
