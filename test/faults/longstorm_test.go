//go:build linux && faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestLongStorm(t *testing.T) {
	const uploads, faults = 2000, 1000
	site := NewSite(t, Layout{Replicas: 3, OwnPostgres: true})
	v := weather(t, site, Storm{
		Clients: 48, Plot: Plot{Size: Sizes(80, 4), Rough: true}, Uploads: uploads, Faults: faults, Limit: 15 * time.Minute,
		Lanes: []Lane{
			{2 * time.Second, []Fault{Kill, Kill, Kill, Kill, Kill, Kill, Freeze, Roll}},
			{6 * time.Second, []Fault{DropConnections, DropConnections, DropConnections, RestartPostgres, CrashPostgres}},
			{150 * time.Millisecond, S3Deck(S3Operations...)},
			{4 * time.Second, []Fault{Purge, Purge, SilenceSubscribers}},
		},
	})
	require.GreaterOrEqual(t, v.Uploads, uploads)
	require.GreaterOrEqual(t, site.ServerFaults(), faults)
	for _, operation := range S3Operations {
		require.Positive(t, site.struck[operation], "no fault hit %s", operation)
	}
}

func TestStormOnAFullDisk(t *testing.T) {
	disk := smallDisk(t, "768m")
	site := NewSite(t, Layout{
		Replicas: 3, Directory: disk + "/files", Route: func(direct string) string { return services.PgBouncer(t, direct) },
	})
	v := weather(t, site, Storm{
		Clients: 12, Plot: Plot{Size: Sizes(60, 0), Rough: true}, Uploads: 300, Faults: 30, Limit: time.Minute,
		Lanes: []Lane{
			{time.Second, []Fault{Kill, Kill, Kill, Freeze, Roll, DropConnections}},
			{time.Second, []Fault{fillDisk(disk)}},
		},
	})
	require.Positive(t, v.Complete)
	require.Contains(t, site.Logs(), "no space left on device")
}

// smallDisk returns the root of a file system that exists only in the mount namespace of a child process.
func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o size="$1" tmpfs "$0" && mkdir "$0/files" && exec sleep 1800`, dir, size)
	root := func() string { return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir) }
	services.Start(t, child.Server{
		Command: holder, Log: filepath.Join(t.TempDir(), "log"), Stop: syscall.SIGKILL,
		Ready: func(context.Context) error { _, err := os.Stat(root() + "/files"); return err },
	})
	return root()
}

// fillDisk leaves a little room, so that writes fail halfway.
func fillDisk(disk string) Fault {
	return func(w *Weather) {
		var space syscall.Statfs_t
		require.NoError(w.t, syscall.Statfs(disk, &space))
		ballast, err := os.OpenFile(disk+"/ballast", os.O_CREATE|os.O_WRONLY, fs.FileMode(0o600))
		require.NoError(w.t, err)
		defer os.Remove(ballast.Name())
		defer ballast.Close()
		free := int64(space.Bavail)*space.Bsize - w.dice.Int64N(mebibyte)
		for taken := int64(0); taken < free && !errors.Is(err, syscall.ENOSPC); taken += 256 * kibibyte {
			err = syscall.Fallocate(int(ballast.Fd()), 0, taken, 256*kibibyte)
		}
		time.Sleep(w.around(time.Second))
		w.count("disk: full")
	}
}
