// Command offline shows how a device without a steady link delivers files.
//
// "queue" encrypts a file into an outbox and needs no network. "sync" delivers
// the outbox, and may be stopped and started at any moment: every file becomes
// exactly one document.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"filippo.io/age"
	"github.com/alecthomas/kong"

	"github.com/sluis-gateway/sluis/client"
)

type commands struct {
	Outbox outbox       `default:"outbox" help:"Directory in which files wait."`
	Queue  queueCommand `cmd:"" help:"Encrypt a file into the outbox."`
	Sync   syncCommand  `cmd:"" help:"Deliver what is in the outbox."`
}

type queueCommand struct {
	File         string `arg:"" type:"existingfile"`
	Recipient    string `required:"" help:"Public age key of the office; the device cannot decrypt."`
	Type         string `required:"" help:"URL of the informatieobjecttype."`
	Organisation string `required:"" help:"RSIN of the bronorganisatie."`
	Author       string `required:""`
}

func (c *queueCommand) Run(box outbox) error {
	recipient, err := age.ParseX25519Recipient(c.Recipient)
	if err != nil {
		return err
	}
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	name := filepath.Base(c.File)
	_, err = box.add(file, recipient, client.Metadata{
		Type: c.Type, Organisation: c.Organisation, Author: c.Author, Language: "nld",
		Title: name, FileName: name + ".age", CreatedOn: time.Now().Format(time.DateOnly),
	})
	return err
}

type syncCommand struct {
	URL    string `required:"" env:"SLUIS_URL" help:"The gateway's public URL."`
	Client string `required:"" env:"SLUIS_CLIENT_ID"`
	Secret string `required:"" env:"SLUIS_CLIENT_SECRET"`
	Device string `required:"" help:"A name for this device that stays the same."`
}

func (c *syncCommand) Run(box outbox) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	gateway, err := client.New(client.Config{
		URL: c.URL, Token: client.Credentials{ClientID: c.Client, Secret: c.Secret}.Token,
	})
	if err != nil {
		return err
	}
	ids, err := box.waiting()
	for _, id := range ids {
		document, failure := courier{gateway, c.Device}.deliver(ctx, box, id)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s stays in the outbox: %w", id, failure))
			continue
		}
		fmt.Println(document.URL)
	}
	return err
}

func main() {
	var cli commands
	command := kong.Parse(&cli)
	command.FatalIfErrorf(command.Run(cli.Outbox))
}
