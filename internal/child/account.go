package child

import (
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// Unprivileged returns the account for servers that refuse to run as root, and
// gives it the paths. Unless we are root it returns nil, which means our own.
func Unprivileged(paths ...string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, err := strconv.Atoi(account.Uid)
	if err != nil {
		return nil, err
	}
	gid, err := strconv.Atoi(account.Gid)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if err := os.Lchown(path, uid, gid); err != nil {
			return nil, err
		}
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}
