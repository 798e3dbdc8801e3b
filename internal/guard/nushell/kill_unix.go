//go:build unix

package nushell

import (
	"os/exec"
	"syscall"
)

// killAsGroup makes a cancellation reach the real nu behind a wrapper.
func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
