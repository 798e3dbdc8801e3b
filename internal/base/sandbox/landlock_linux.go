package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file makes Landlock's system calls itself. The go-landlock library confines every thread of a process, but a
// supervisor must stay free to start later commands under other policies. The library's bare wrappers of the calls
// would link libpsx, which is C, into every build that has cgo on, as a plain "go install" does.

// Name is what the sandbox is called on this system.
const Name = "Landlock"

// version returns the kernel's Landlock ABI version, or 0 if it has no Landlock.
func version() int {
	n, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// Check returns an error if this machine cannot run the sandbox.
func Check() error {
	// The first version forbids every rename between folders, which git needs.
	if version() < 2 {
		return errors.New("this kernel has no Landlock, or one older than Linux 5.19's")
	}
	return nil
}

// A Box is a policy that is ready to be applied. Its rules cover the files and folders that existed when the Box was made, and
// anything that is later put in those folders.
type Box struct{ ruleset int }

// New prepares a policy.
func New(p Policy) (*Box, error) {
	// Listing folders is not restricted. The right to list a folder extends to everything below it, and many programs list the
	// folders above their own.
	const read = unix.LANDLOCK_ACCESS_FS_READ_FILE
	writeFile := uint64(unix.LANDLOCK_ACCESS_FS_WRITE_FILE)
	abi := version()
	if abi >= 3 {
		writeFile |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	writeDir := writeFile | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	attr := unix.LandlockRulesetAttr{
		Handled_access_fs: read | writeDir | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK,
	}
	if abi >= 6 {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL // an agent's pkill must not reach other trials
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("create the sandbox: %w", errno)
	}
	b := &Box{int(fd)}
	for _, path := range p.visible() {
		b.allow(path, read, read)
	}
	for _, path := range append(devices(), p.Writable...) {
		b.allow(path, read|writeFile, read|writeDir)
	}
	return b, nil
}

// allow grants the rights ifDir on a folder, or ifFile on any other file. A path that does not exist, or that Landlock accepts
// no rule for, stays forbidden.
func (b *Box) allow(path string, ifFile, ifDir uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: ifFile, Parent_fd: int32(fd)}
	var stat unix.Stat_t
	if ifDir != ifFile && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		rule.Allowed_access = ifDir
	}
	_, _, _ = unix.Syscall6(
		unix.SYS_LANDLOCK_ADD_RULE,
		uintptr(b.ruleset),
		unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)),
		0,
		0,
		0,
	)
}

// Start starts a confined program. The function start must start a program with the arguments that it is given.
//
// Landlock confines a thread and its children. The function therefore runs on a thread of its own, which ends afterwards. That
// is cheaper than a launcher process.
func (b *Box) Start(args []string, start func(args []string) error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread cannot end, so hold it while another is used
			defer runtime.UnlockOSThread()
			done <- b.Start(args, start)
			return
		}
		if err := b.enter(); err != nil {
			done <- fmt.Errorf("enter the sandbox: %w", err)
			return
		}
		done <- start(args)
	}()
	return <-done
}

// enter confines the calling thread for good.
func (b *Box) enter() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(b.ruleset), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// dropCapabilities gives up the two capabilities with which root can read
// the environment of a process outside the sandbox, in /proc, despite Landlock.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	before := sets
	for _, capability := range []int{unix.CAP_SYS_ADMIN, unix.CAP_PERFMON} {
		set := &sets[capability/32]
		bit := uint32(1) << (capability % 32)
		set.Effective &^= bit
		set.Permitted &^= bit
		set.Inheritable &^= bit
	}
	if sets == before {
		return nil
	}
	return unix.Capset(&header, &sets[0])
}
