package main

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"text/template"
	"time"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/internal/localpg"
)

const devFile = `clients:
  - id: dev
    secret: %s
    all: true
documentTypes:
  - uuid: 3b7c1a0e-5f42-4d86-a9e3-0c6d8b2f7e15
    omschrijving: Bijlage
    vertrouwelijkheidaanduiding: intern
`

//go:embed welcome.txt
var welcome string

type devCommand struct {
	Dir string `help:"Where the database, files and secrets are kept." default:".sluis" type:"path"`
}

func (d devCommand) Run(ctx context.Context) error {
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		return err
	}
	defaults, err := d.defaults()
	if err != nil {
		return err
	}
	if !isSet("SLUIS_DATABASE_URL") {
		database, err := localpg.Start(ctx, localpg.Config{Dir: filepath.Join(d.Dir, "postgres")})
		if err != nil {
			return err
		}
		defer database.Stop()
		defaults["SLUIS_DATABASE_URL"] = database.URL("postgres")
	}
	environ := os.Environ()
	for name, value := range defaults {
		if !isSet(name) {
			environ = append(environ, name+"="+value)
		}
	}
	cfg, err := config.Load(environ)
	if err != nil {
		return err
	}
	return serve(ctx, cfg, func() error { return printWelcome(cfg) })
}

func isSet(name string) bool { return os.Getenv(name) != "" || os.Getenv(name+"_FILE") != "" }

// defaults returns the settings that stand in for unset ones, and makes the files that they name.
func (d devCommand) defaults() (map[string]string, error) {
	host, port, _ := net.SplitHostPort(os.Getenv("SLUIS_LISTEN")) // config reports a bad one
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	defaults := map[string]string{
		"SLUIS_PUBLIC_URL": "http://" + net.JoinHostPort(host, cmp.Or(port, "8080")),
		"SLUIS_CONFIG":     filepath.Join(d.Dir, "sluis.yaml"),
	}
	if !isSet("SLUIS_S3_BUCKET") {
		defaults["SLUIS_STORAGE_DIR"] = filepath.Join(d.Dir, "files")
	}
	secret, err := readOrCreate(filepath.Join(d.Dir, "secret"), randomSecret())
	if err != nil {
		return nil, err
	}
	defaults["SLUIS_SECRET"] = secret
	_, err = readOrCreate(defaults["SLUIS_CONFIG"], fmt.Sprintf(devFile, randomSecret()))
	return defaults, err
}

func randomSecret() string { return rand.Text() + rand.Text() }

func readOrCreate(path, initial string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return initial, os.WriteFile(path, []byte(initial), 0o600)
	}
	return string(text), err
}

func printWelcome(cfg config.Config) error {
	client := cfg.Clients[0]
	page := struct{ URL, Token, Type string }{
		URL:   string(cfg.PublicURL),
		Token: auth.SignClient(client.ID, client.Secret, "", "", 24*time.Hour),
	}
	if types := localTypes(cfg); len(types) > 0 {
		page.Type = types[0].URL(page.URL)
	}
	return template.Must(template.New("").Parse(welcome)).Execute(os.Stdout, page)
}
