package localpg

import (
	"cmp"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// ErrNotInstalled says that PostgreSQL's server programs were not found.
var ErrNotInstalled = errors.New("PostgreSQL's server is not installed: run `apt install postgresql` or `brew install postgresql@17`, or put its initdb on PATH")

// Packages keep the server's programs off PATH, in a folder per major version.
var packagedInitdb = []string{
	"/usr/lib/postgresql/*/bin/initdb",
	"/usr/pgsql-*/bin/initdb",
	"/opt/homebrew/opt/postgresql@*/bin/initdb",
	"/usr/local/opt/postgresql@*/bin/initdb",
}

var number = regexp.MustCompile(`\d+`)

// BinDir returns the folder with PostgreSQL's programs: that of the initdb on
// PATH, or else the newest that is installed.
func BinDir() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb) // the other programs may have no link beside it
		return filepath.Dir(initdb), err
	}
	var found []string
	for _, pattern := range packagedInitdb {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		found = append(found, matches...)
	}
	if len(found) == 0 {
		return "", ErrNotInstalled
	}
	major := func(path string) int {
		n, _ := strconv.Atoi(number.FindString(path))
		return n
	}
	return filepath.Dir(slices.MaxFunc(found, func(a, b string) int { return cmp.Compare(major(a), major(b)) })), nil
}
