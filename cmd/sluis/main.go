// Sluis is a resumable upload gateway and a ZGW Documenten API.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// version is set by the Makefile.
var version string

type commands struct {
	Serve serveCommand `cmd:"" help:"Migrate the database and serve. Settings come from SLUIS_* variables."`
	Dev   devCommand   `cmd:"" help:"Serve on this machine, with a private database and no settings."`
	Token tokenCommand `cmd:"" help:"Print a client token, for curl and the console."`

	Doctor doctorCommand `cmd:"" help:"Test database, bucket, remote APIs and the proxy in front, and say what to change."`
	Verify verifyCommand `cmd:"" help:"Read every file back and list missing, altered and unreferenced objects. Exits with 2 for a lost file, 3 for another mismatch."`

	Upload   uploadCommand   `cmd:"" help:"Upload files or folders as documents. Run again, it resumes."`
	Download downloadCommand `cmd:"" help:"Download documents and check their SHA-256. Run again, it resumes."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	cli := kong.Parse(&commands{},
		kong.Name("sluis"),
		kong.Description("A resumable upload gateway and a ZGW Documenten API."),
		kong.Vars{"version": "sluis " + buildVersion(), "devConfig": devConfig},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ShortUsageOnError(),
	)
	cli.FatalIfErrorf(cli.Run())
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
