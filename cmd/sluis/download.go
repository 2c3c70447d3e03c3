package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/client"
)

type downloadCommand struct {
	Documents []string `arg:"" name:"document" help:"UUID or URL of a document."`
	Output    string   `short:"o" default:"." placeholder:"PATH" help:"A folder, or for one document a file."`
	Versie    int      `placeholder:"N" help:"Fetch this version instead of the latest."`
	Force     bool     `help:"Replace a file that has other content."`
	connection
}

func (c *downloadCommand) Run(ctx context.Context) error {
	return c.transferAll(ctx, func(gateway *client.Client, _ client.Identity) ([]transfer, error) {
		intoFolder, err := c.prepareOutput()
		if err != nil {
			return nil, err
		}
		var transfers []transfer
		names := fileNames{}
		for _, name := range c.Documents {
			document, err := c.find(ctx, gateway, name)
			if err != nil {
				transfers = append(transfers, failedTransfer(name, err))
				continue
			}
			download := client.Download{Document: document, Path: c.Output, Overwrite: c.Force}
			if intoFolder {
				name, fresh := names.choose(document)
				if !fresh {
					continue
				}
				download.Path = filepath.Join(c.Output, name)
			}
			transfers = append(transfers, transfer{download.Path, document.Size, fetch(gateway, download)})
		}
		return transfers, nil
	})
}

func fetch(gateway *client.Client, download client.Download) func(context.Context, client.Progress) (client.Result, error) {
	return func(ctx context.Context, progress client.Progress) (client.Result, error) {
		download.Progress = progress
		result, err := gateway.Download(ctx, download)
		if errors.Is(err, client.ErrExists) {
			err = errors.New("the file exists and has other content; --force replaces it")
		}
		return result, err
	}
}

func (c *downloadCommand) prepareOutput() (isFolder bool, err error) {
	if len(c.Documents) > 1 || strings.HasSuffix(c.Output, "/") {
		return true, os.MkdirAll(c.Output, 0o777)
	}
	info, err := os.Stat(c.Output)
	return err == nil && info.IsDir(), nil
}

func (c *downloadCommand) find(ctx context.Context, gateway *client.Client, name string) (document client.Document, err error) {
	id, version, err := client.ParseReference(name)
	if err != nil {
		return document, err
	}
	if c.Versie != 0 {
		version = c.Versie
	}
	err = gateway.Retry(ctx, func() (err error) {
		document, err = gateway.Document(ctx, id, version)
		return err
	})
	return document, err
}

// fileNames holds the versions that have been given a name, by that name in
// lower case: many file systems see no difference.
type fileNames map[string]versionID

type versionID struct {
	document uuid.UUID
	version  int
}

// choose names a version's file, and reports whether it is asked for the first time.
func (taken fileNames) choose(document client.Document) (name string, fresh bool) {
	id := versionID{document.ID(), document.Version}
	// Whoever uploaded the file chose bestandsnaam. It must not leave the folder or hide in it.
	name = strings.TrimLeft(path.Base(strings.ReplaceAll(printable(document.FileName), `\`, "/")), "./ ")
	extension := path.Ext(name)
	if len(extension) > 16 {
		extension = ""
	}
	unique := fmt.Sprintf("%s-%d%s", id.document, id.version, extension)
	if holder, ok := taken[strings.ToLower(name)]; name == "" || len(name) > 255 || ok && holder != id {
		name = unique
	}
	_, repeated := taken[strings.ToLower(name)]
	taken[strings.ToLower(name)] = id
	return name, !repeated
}
