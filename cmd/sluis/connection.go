package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"github.com/sluis-gateway/sluis/client"
)

// connection holds the flags that upload and download share.
type connection struct {
	URL    string `group:"Gateway" env:"SLUIS_URL,SLUIS_PUBLIC_URL" default:"http://127.0.0.1:8080" help:"The gateway's public URL."`
	Client string `group:"Gateway" env:"SLUIS_CLIENT_ID" placeholder:"ID" help:"The client's id."`
	Secret string `group:"Gateway" env:"SLUIS_CLIENT_SECRET" help:"Its secret. Prefer the variable: others can see a command line."`
	User   string `group:"Gateway" env:"SLUIS_USER" placeholder:"ID" help:"The user_id claim. An upload resumes only for the same user."`
	Token  string `group:"Gateway" env:"SLUIS_TOKEN" help:"A client token in place of a secret. It cannot be renewed."`
	Config string `group:"Gateway" env:"SLUIS_CONFIG" placeholder:"FILE" help:"Without a secret or token: the gateway's YAML file, by default that of sluis dev."`

	Parallel uint `short:"j" default:"4" help:"Files at once."`
	Attempts uint `default:"15" help:"Tries without progress before a file fails."`
	JSON     bool `help:"Print a line of JSON for each file, also on a terminal."`
}

func (c *connection) Validate() error {
	if c.Parallel < 1 || c.Parallel > 64 || c.Attempts < 1 {
		return errors.New("--parallel must be from 1 to 64, and --attempts at least 1")
	}
	return nil
}

// isDev reports whether the credentials are those that sluis dev made.
func (c *connection) isDev() bool { return c.Secret == "" && c.Token == "" && c.Config == "" }

func (c *connection) tokens() (client.TokenSource, error) {
	credentials := client.Credentials{ClientID: c.Client, Secret: c.Secret, UserID: c.User, UserName: c.User}
	switch {
	case c.Secret != "" && c.Client == "":
		return nil, errors.New("a secret needs --client or SLUIS_CLIENT_ID")
	case c.Secret != "":
		return credentials.Token, nil
	case c.Token != "":
		return client.StaticToken(c.Token), nil
	}
	path := cmp.Or(c.Config, devConfig)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && c.isDev() {
		return nil, errors.New("set SLUIS_CLIENT_ID and SLUIS_CLIENT_SECRET, or SLUIS_TOKEN")
	}
	listed, err := listedClient(path, c.Client)
	credentials.ClientID, credentials.Secret = listed.ID, listed.Secret
	return credentials.Token, err
}

// transferAll connects, and runs the transfers that plan comes up with.
func (c *connection) transferAll(ctx context.Context, plan func(*client.Client, client.Identity) ([]transfer, error)) error {
	tokens, err := c.tokens()
	if err != nil {
		return err
	}
	display := newDisplay(c.JSON)
	defer display.close()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = int(c.Parallel)
	gateway, err := client.New(client.Config{
		URL: c.URL, Token: tokens, HTTP: &http.Client{Transport: transport},
		Attempts: c.Attempts, OnRetry: display.retrying,
	})
	if err != nil {
		return err
	}
	// One try: a wrong address or secret should show at once, and not for every file.
	me, err := gateway.Identity(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", c.URL, err)
	}
	transfers, err := plan(gateway, me)
	if err != nil {
		return err
	}
	return display.runAll(ctx, transfers, int(c.Parallel))
}
