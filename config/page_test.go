package config

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const page = "../docs/settings.md"

var update = flag.Bool("update", false, "rewrite the tables of "+page)

func TestSettingsPageIsCurrent(t *testing.T) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)

	variables := "| Variable | Default | Meaning |\n|---|---|---|\n"
	for _, s := range settings() {
		value := s.field.Tag.Get("envDefault")
		if value != "" {
			value = "`" + value + "`"
		}
		variables += fmt.Sprintf("| `%s` | %s | %s |\n", s.name, value, meaning(t, s.field))
	}
	want := withTable(t, string(text), "| Variable |", variables)
	want = withTable(t, want, "| Key |", "| Key | Meaning |\n|---|---|\n"+keys(t, "", reflect.TypeFor[File]()))

	if *update {
		require.NoError(t, os.WriteFile(page, []byte(want), 0o644))
		return
	}
	require.Equal(t, want, string(text), "run make docs")
}

func TestTheExampleOnTheSettingsPageLoads(t *testing.T) {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(text), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	cfg, err := load(t, example, "PORTAL_SECRET=a", "ARCHIVE_SECRET=b", "OPENZAAK_SECRET=c", "SECRET_AT_OPENZAAK=d")
	require.NoError(t, err)
	require.Len(t, cfg.Clients, 3)
}

func keys(t *testing.T, parent string, entry reflect.Type) (rows string) {
	for field := range entry.Fields() {
		key := parent + field.Tag.Get("yaml")
		rows += fmt.Sprintf("| `%s` | %s |\n", key, meaning(t, field))
		if field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
			rows += keys(t, key+"[].", field.Type.Elem())
		}
	}
	return rows
}

func meaning(t *testing.T, field reflect.StructField) string {
	doc := field.Tag.Get("doc")
	require.NotEmpty(t, doc, "%s has no doc tag", field.Name)
	return doc
}

func withTable(t *testing.T, text, header, table string) string {
	old := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(header) + `.*\n(\|.*\n)*`)
	require.Regexp(t, old, text)
	return old.ReplaceAllLiteralString(text, table)
}
