package nushell

import "os/exec"

func killAsGroup(*exec.Cmd) {}
