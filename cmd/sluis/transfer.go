package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/mattn/go-isatty"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/client"
)

// transfer is one file on its way up or down.
type transfer struct {
	file string
	size int64
	run  func(context.Context, client.Progress) (client.Result, error)
}

// failedTransfer takes the place of one that cannot start, so that the others go on.
func failedTransfer(file string, err error) transfer {
	return transfer{file: file, run: func(context.Context, client.Progress) (client.Result, error) {
		return client.Result{}, err
	}}
}

// display shows transfers: bars on a terminal, and a line for each outcome.
type display struct {
	bars     *mpb.Progress // nil without a terminal
	json     bool
	mu       sync.Mutex
	out, log io.Writer
	failures int
}

func newDisplay(wantJSON bool) *display {
	d := &display{out: os.Stdout, log: os.Stderr, json: wantJSON || !isatty.IsTerminal(os.Stdout.Fd())}
	if isatty.IsTerminal(os.Stderr.Fd()) {
		d.bars = mpb.New(mpb.WithOutput(os.Stderr))
		d.log = d.bars
		if isatty.IsTerminal(os.Stdout.Fd()) {
			d.out = d.bars
		}
	}
	return d
}

func (d *display) close() {
	if d.bars != nil {
		d.bars.Wait()
	}
}

func (d *display) retrying(err error, pause time.Duration) {
	fmt.Fprintf(d.log, "%s; trying again in %s\n", printable(err.Error()), pause.Round(100*time.Millisecond))
}

// runAll runs the transfers, so many at once. One that fails does not stop the others.
func (d *display) runAll(ctx context.Context, transfers []transfer, atOnce int) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, t := range transfers {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			progress, done := d.track(t)
			result, err := t.run(ctx, progress)
			done()
			if err != nil && ctx.Err() != nil {
				return nil
			}
			return d.report(t.file, result, err)
		})
	}
	switch err := group.Wait(); {
	case ctx.Err() != nil:
		return fmt.Errorf("%w; run the same command to continue", context.Cause(ctx))
	case d.failures > 0:
		return fmt.Errorf("%d of %d files failed", d.failures, len(transfers))
	default:
		return err
	}
}

// track gives a transfer a bar for each of its phases in turn.
func (d *display) track(t transfer) (progress client.Progress, done func()) {
	if d.bars == nil {
		return nil, func() {}
	}
	var (
		mu      sync.Mutex
		bar     *mpb.Bar
		showing client.Phase
		over    bool
	)
	progress = func(phase client.Phase, offset int64) {
		mu.Lock()
		defer mu.Unlock()
		if phase != showing && !over {
			if bar != nil {
				bar.Abort(true)
			}
			bar, showing = d.newBar(t, phase), phase
		}
		if bar != nil {
			bar.SetCurrent(offset)
		}
	}
	return progress, func() {
		mu.Lock()
		defer mu.Unlock()
		if over = true; bar != nil {
			bar.Abort(true)
		}
	}
}

func (d *display) newBar(t transfer, phase client.Phase) *mpb.Bar {
	// A total given later keeps a full bar open: the last byte sent is not yet the answer.
	bar := d.bars.AddBar(0,
		mpb.PrependDecorators(decor.Name(lastRunes(printable(t.file), 30), decor.WCSyncSpaceR), decor.Name(string(phase), decor.WCSyncSpaceR)),
		mpb.AppendDecorators(decor.CountersKibiByte("% .1f / % .1f", decor.WCSyncSpace), decor.Percentage(decor.WCSyncSpace)))
	bar.SetTotal(t.size, false)
	return bar
}

func (d *display) report(file string, result client.Result, failure error) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	line := struct {
		File string `json:"file"`
		*client.Result
		Error string `json:"error,omitempty"`
	}{File: file, Result: &result}
	if failure != nil {
		d.failures++
		line.Result, line.Error = nil, failure.Error()
		fmt.Fprintf(d.log, "%s: %s\n", printable(file), printable(line.Error))
	}
	switch {
	case d.json:
		err = json.NewEncoder(d.out).Encode(line)
	case result.Unchanged:
		_, err = fmt.Fprintf(d.out, "%s  %s (version %d, unchanged)\n", printable(file), result.URL, result.Version)
	case failure == nil:
		_, err = fmt.Fprintf(d.out, "%s  %s (version %d)\n", printable(file), result.URL, result.Version)
	}
	return err
}

// printable keeps other people's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// lastRunes shortens a path from the front, where it says least.
func lastRunes(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return "…" + string(runes[len(runes)-most+1:])
	}
	return text
}
