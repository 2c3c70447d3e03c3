package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

const fileSuffix = "_FILE"

// variables is the environment.
type variables map[string]string

// get returns the variable, or else the text of the file that name_FILE points
// at, without the white space and byte order mark that editors leave around it.
func (v variables) get(name string) (string, error) {
	value, path := v[name], strings.TrimSpace(v[name+fileSuffix])
	if path != "" {
		if value != "" {
			return "", fmt.Errorf("%s: set either this or %s, not both", name, name+fileSuffix)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name+fileSuffix, err)
		}
		value = string(text)
	}
	return strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF")), nil
}

// reference needs the braces, so that a secret may hold a bare dollar sign.
var reference = regexp.MustCompile(`\$\{[^}]*\}`)

// expand replaces each ${NAME} in text.
func (v variables) expand(text string) (string, error) {
	var found faults
	expanded := reference.ReplaceAllStringFunc(text, func(match string) string {
		name := match[len("${") : len(match)-len("}")]
		value, err := v.get(name)
		if err != nil {
			found = append(found, err.Error())
		} else {
			found.unless(value != "", name, "is not set in the environment")
		}
		return value
	})
	return expanded, found.err()
}
