package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/migrations"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const progressInterval = 5 * time.Second

// Exit codes of verify, beside 1 for a run that could not finish.
const (
	exitDamaged = 2
	exitUntidy  = 3
)

type verifyCommand struct {
	Accept   bool `help:"Afterwards, make this database the bucket's owner, so that deleting resumes. For use after a restore."`
	Quick    bool `help:"Compare sizes only, and read nothing back."`
	Parallel int  `help:"Files to check at once." default:"16"`
	JSON     bool `help:"Print each finding as a line of JSON."`
}

func (c verifyCommand) Validate() error {
	if c.Parallel < 1 || c.Parallel > 256 {
		return errors.New("--parallel must be from 1 to 256")
	}
	return nil
}

func (c verifyCommand) Run(ctx context.Context) error {
	cfg, err := config.Load(os.Environ())
	if err != nil {
		return err
	}
	pool, err := openPool(ctx, cfg)
	if err != nil {
		return err
	}
	defer pool.Close()
	if behind, err := migrations.Pending(ctx, pool); err != nil {
		return fmt.Errorf("SLUIS_DATABASE_URL: %w", err)
	} else if behind {
		return errors.New("the database is empty or from an earlier version: start `sluis serve` first, which migrates it")
	}
	objects, err := openBucket(ctx, cfg)
	if err == nil {
		err = bucket.Ping(ctx, objects) // or a wrong name would make every file missing
	}
	if err != nil {
		return fmt.Errorf("open the bucket: %w", err)
	}
	stages := stage.New(pool, objects, stageConfig(cfg), slog.Default())
	defer stages.Close()
	return c.verify(ctx, &registry.Verifier{Pool: pool, Bucket: objects, Stages: stages, Parallel: c.Parallel, SizesOnly: c.Quick})
}

func (c verifyCommand) verify(ctx context.Context, v *registry.Verifier) error {
	err := v.Stages.CheckGeneration(ctx)
	blocked := errors.Is(err, stage.ErrForeignBucket)
	if err != nil && !blocked {
		return err
	}
	flaws := map[registry.Flaw]int{}
	v.Found = func(finding registry.Finding) {
		flaws[finding.Flaw]++
		c.print(finding)
	}
	shown := time.Now()
	v.Progress = func(done, total registry.Volume) {
		if time.Since(shown) >= progressInterval {
			shown = time.Now()
			fmt.Fprintf(os.Stderr, "%s of %s\n", volume(done), volume(total))
		}
	}
	checked, undigested, err := v.Files(ctx)
	if err == nil {
		err = v.Objects(ctx, blocked)
	}
	if err != nil {
		return fmt.Errorf("stopped after %s: %w", volume(checked), err)
	}
	fmt.Fprintf(os.Stderr, "Checked %s: %d missing, %d altered, %d unreferenced.\n",
		volume(checked), flaws[registry.Missing], flaws[registry.Altered], flaws[registry.Unreferenced])
	if undigested > 0 && !c.Quick {
		fmt.Fprintf(os.Stderr, "Files with no digest yet, of which only the size was checked: %d.\n", undigested)
	}
	if n := flaws[registry.Unreadable]; n > 0 {
		return fmt.Errorf("files that could not be read: %d; run this again when the store answers", n)
	}

	if c.Accept {
		if err := v.Stages.Accept(ctx); err != nil {
			return fmt.Errorf("accept the database: %w", err)
		}
		blocked = false
		fmt.Fprintln(os.Stderr, "This database now owns the bucket, and deleting resumes.")
	}
	if blocked {
		fmt.Fprintln(os.Stderr, "Note:", stage.ErrForeignBucket)
	}
	switch {
	case flaws[registry.Missing]+flaws[registry.Altered] > 0:
		return verdict{exitDamaged, "some documents have lost their file"}
	case len(flaws) > 0 || blocked:
		return verdict{exitUntidy, "every document has its file, but database and bucket do not match"}
	}
	return nil
}

func (c verifyCommand) print(f registry.Finding) {
	if c.JSON {
		_ = json.NewEncoder(os.Stdout).Encode(f)
		return
	}
	line := fmt.Sprintf("%-12s %q", f.Flaw, f.Key) // anyone may have named an unreferenced object
	if f.Version != 0 {
		line += fmt.Sprintf(" of document %s, version %d", f.Document, f.Version)
	}
	if f.Detail != "" {
		line += ": " + f.Detail
	}
	fmt.Println(line)
}

func volume(v registry.Volume) string {
	return fmt.Sprintf("%s files (%s)", humanize.Comma(v.Files), humanize.IBytes(uint64(v.Bytes)))
}

// A verdict is an error with an exit code of its own.
type verdict struct {
	code int
	text string
}

func (v verdict) Error() string { return v.text }
func (v verdict) ExitCode() int { return v.code }
