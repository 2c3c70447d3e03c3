//go:build !linux

package child

import "syscall"

// Only Linux tells a process that its parent was killed.
func signalWhenOrphaned(*syscall.SysProcAttr, syscall.Signal) {}
