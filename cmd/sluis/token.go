package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/gateway/auth"
)

// devConfig is where sluis dev keeps its YAML file.
const devConfig = ".sluis/sluis.yaml"

type tokenCommand struct {
	Client string        `help:"The client's id. May be left out if the file lists only one."`
	User   string        `help:"The user_id claim. Uploads belong to client and user together."`
	Name   string        `help:"The user_representation claim, for the audit trail."`
	TTL    time.Duration `help:"How long the token lasts." default:"1h"`
	Config string        `help:"The YAML file with the client's secret; by default that of sluis dev." env:"SLUIS_CONFIG" default:"${devConfig}"`
}

func (t tokenCommand) Run() error {
	if t.TTL <= 0 {
		return errors.New("--ttl must be more than zero")
	}
	client, err := listedClient(t.Config, t.Client)
	if err != nil {
		return err
	}
	_, err = fmt.Println(auth.SignClient(client.ID, client.Secret, t.User, t.Name, t.TTL))
	return err
}

// listedClient finds a client in the YAML file. The only one there needs no id.
func listedClient(path, id string) (config.Client, error) {
	file, err := config.LoadFile(path, os.Environ())
	if err != nil {
		return config.Client{}, err
	}
	var ids []string
	for _, client := range file.Clients {
		if client.ID == id || id == "" && len(file.Clients) == 1 {
			return client, nil
		}
		ids = append(ids, client.ID)
	}
	return config.Client{}, fmt.Errorf("--client must be one of %q", ids)
}
