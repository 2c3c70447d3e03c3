package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/client"
)

const (
	maxTitleRunes  = 200         // the standard's limit for titel
	noOrganisation = "000000000" // a valid RSIN that belongs to nobody
)

type uploadCommand struct {
	Paths    []string `arg:"" name:"path" help:"A file, or a folder with all that is below it."`
	Document string   `placeholder:"UUID|URL" help:"Make the file a new version of this document."`
	StateDir string   `env:"SLUIS_STATE_DIR" placeholder:"DIR" help:"Where to remember uploads between runs. Default: sluis/uploads in the user's configuration folder."`

	Type           string   `group:"Document" env:"SLUIS_DOCUMENT_TYPE" placeholder:"URL|NAME" help:"The informatieobjecttype. Default: the gateway's own, if it has just one."`
	Organisation   string   `group:"Document" env:"SLUIS_ORGANISATION" placeholder:"RSIN" help:"The bronorganisatie."`
	Title          string   `group:"Document" help:"Default: the file's name, or its path within a folder."`
	Author         string   `group:"Document" help:"Default: the user, or else the client."`
	Language       string   `group:"Document" placeholder:"CODE" help:"Three letters. Default: dut."`
	Level          string   `group:"Document" help:"The vertrouwelijkheidaanduiding. Default: that of the type."`
	Status         string   `group:"Document" help:"in_bewerking, ter_vaststelling, definitief or gearchiveerd."`
	Date           string   `group:"Document" placeholder:"YYYY-MM-DD" help:"The creatiedatum. Default: today."`
	Description    string   `group:"Document"`
	Keyword        []string `group:"Document" help:"A trefwoord; may be repeated."`
	Identification string   `group:"Document" placeholder:"TEXT" help:"The identificatie. Default: a random UUID."`
	connection
}

// localFile is a file to upload, or the reason why it cannot be.
type localFile struct {
	path, title string
	size        int64
	err         error
}

func (c *uploadCommand) Run(ctx context.Context) error {
	return c.transferAll(ctx, func(gateway *client.Client, me client.Identity) ([]transfer, error) {
		files := listFiles(c.Paths)
		switch {
		case len(files) == 0:
			return nil, errors.New("there are no files to upload")
		case len(files) > 1 && (c.Document != "" || c.Identification != ""):
			return nil, errors.New("--document and --identification take one file")
		}
		template, err := c.template(me)
		if err != nil {
			return nil, err
		}
		transfers := make([]transfer, len(files))
		for i, file := range files {
			transfers[i] = file.transfer(gateway, template)
		}
		return transfers, nil
	})
}

// template is what the uploads of all files share. Only a new document gets
// defaults: a new version keeps what no flag changes.
func (c *uploadCommand) template(me client.Identity) (u client.Upload, err error) {
	if u.Journal = c.StateDir; u.Journal == "" {
		home, err := os.UserConfigDir()
		if err != nil {
			return u, errors.Join(err, errors.New("name a folder with --state-dir"))
		}
		u.Journal = filepath.Join(home, "sluis", "uploads")
	}
	u.Metadata = client.Metadata{
		Identification: c.Identification, Title: c.Title, Author: c.Author, Language: c.Language, CreatedOn: c.Date,
		Level: c.Level, Status: c.Status, Description: c.Description, Keywords: c.Keyword,
	}
	if c.Document != "" {
		u.Document, _, err = client.ParseReference(c.Document)
		return u, err
	}

	m := &u.Metadata
	if m.Organisation = c.Organisation; m.Organisation == "" {
		if !c.isDev() {
			return u, errors.New("a new document needs --organisation or SLUIS_ORGANISATION")
		}
		m.Organisation = noOrganisation
	}
	m.Author = cmp.Or(m.Author, me.UserName, me.UserID, me.ClientID)
	m.Language = cmp.Or(m.Language, "dut")
	m.CreatedOn = cmp.Or(m.CreatedOn, time.Now().Format(time.DateOnly))
	m.Type, err = chooseType(c.Type, me.DocumentTypes)
	return u, err
}

// chooseType takes a URL as it is, and looks for a name among the gateway's own types.
func chooseType(wanted string, known []client.DocumentType) (url string, err error) {
	if strings.Contains(wanted, "://") {
		return wanted, nil
	}
	var names, matches []string
	for _, t := range known {
		names = append(names, t.Name)
		if wanted == "" || strings.EqualFold(wanted, t.Name) {
			matches = append(matches, t.URL)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(known) == 0:
		return "", errors.New("--type must be the URL of an informatieobjecttype")
	}
	return "", fmt.Errorf("--type must be the URL of an informatieobjecttype, or name just one of %q", names)
}

func (f localFile) transfer(gateway *client.Client, u client.Upload) transfer {
	if f.err != nil {
		return failedTransfer(f.path, f.err)
	}
	u.Path, u.Metadata.FileName = f.path, filepath.Base(f.path)
	format, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(f.path)), ";")
	u.Metadata.Format = cmp.Or(format, "application/octet-stream")
	if u.Document == uuid.Nil {
		u.Metadata.Title = cmp.Or(u.Metadata.Title, lastRunes(f.title, maxTitleRunes))
	}
	return transfer{f.path, f.size, func(ctx context.Context, progress client.Progress) (client.Result, error) {
		u.Progress = progress
		return gateway.Upload(ctx, u)
	}}
}

// listFiles finds the files at and below paths, each once.
func listFiles(paths []string) (files []localFile) {
	seen := map[string]bool{}
	add := func(path, title string, err error) {
		absolute, _ := filepath.Abs(path)
		if !seen[absolute] {
			seen[absolute] = true
			files = append(files, describeFile(path, title, err))
		}
	}
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			add(root, filepath.Base(root), err)
			continue
		}
		// The closing separator follows a root that is a link.
		_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				title, _ := filepath.Rel(root, path)
				add(path, title, err)
			}
			return nil
		})
	}
	return files
}

func describeFile(path, title string, err error) localFile {
	file := localFile{path: path, title: title, err: err}
	if err != nil {
		return file
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		file.err = err
	case !info.Mode().IsRegular():
		file.err = errors.New("not a regular file")
	default:
		file.size = info.Size()
	}
	return file
}
