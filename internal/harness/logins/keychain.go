package logins

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"
)

// A Keychain is an item in the macOS Keychain. It is read and written with the system's security program, because an
// item that was created with that program trusts the program and shows no prompt.
type Keychain struct {
	Service, Account string
	// LockDir is the folder that is locked while a trial may refresh the login.
	LockDir string
	Env     []string
}

const (
	security = "security"
	// maxSecurityLine is the longest command that security reads from its standard input.
	maxSecurityLine = 4000
)

func (k Keychain) String() string { return fmt.Sprintf("the Keychain item %q", k.Service) }

// Interval is longer than a file's, since each read starts a process.
func (Keychain) Interval() time.Duration { return 2 * time.Second }

// Dir returns LockDir.
func (k Keychain) Dir() string { return k.LockDir }

// CheckWritable returns nil: a Keychain that could be read is unlocked.
func (Keychain) CheckWritable() error { return nil }

func (k Keychain) Read(ctx context.Context) ([]byte, error) {
	secret, err := output(ctx, k.Env, "", security, "find-generic-password", "-a", k.Account, "-s", k.Service, "-w")
	// security prints a secret in hexadecimal unless it is all printable ASCII.
	if decoded, hexErr := hex.DecodeString(string(secret)); hexErr == nil {
		return decoded, err
	}
	return secret, err
}

// Write keeps the secret out of the list of processes, unless it is too long for security's standard input.
func (k Keychain) Write(ctx context.Context, data []byte) error {
	secret := hex.EncodeToString(data)
	line := fmt.Sprintf("add-generic-password -U -a %q -s %q -X %s\n", k.Account, k.Service, secret)
	if len(line) > maxSecurityLine {
		_, err := output(ctx, k.Env, "", security, "add-generic-password", "-U", "-a", k.Account, "-s", k.Service, "-X", secret)
		return err
	}
	_, err := output(ctx, k.Env, line, security, "-i")
	return err
}
