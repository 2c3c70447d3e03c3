package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	secret      = "0123456789abcdef0123456789abcdef"
	minimalFile = "clients: [{id: portal, secret: " + secret + ", all: true}]"
)

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// load lays settings over the least that will do.
func load(t *testing.T, file string, settings ...string) (Config, error) {
	return Load(append([]string{
		"SLUIS_PUBLIC_URL=https://dms.example", "SLUIS_DATABASE_URL=postgres:///sluis", "SLUIS_S3_BUCKET=files",
		"SLUIS_SECRET=" + secret, "SLUIS_CONFIG=" + write(t, file),
	}, settings...))
}

func TestDefaults(t *testing.T) {
	cfg, err := load(t, minimalFile, "SLUIS_LISTEN=")
	require.NoError(t, err)
	require.Equal(t, Address("127.0.0.1:8080"), cfg.Listen)
	require.Equal(t, Origins{"*"}, cfg.CORSOrigins)
	require.Equal(t, []time.Duration{168 * time.Hour, 15 * time.Minute, time.Minute, time.Hour},
		[]time.Duration{cfg.StageTTL, cfg.StageGrace, cfg.SweepInterval, cfg.TokenMaxAge})
	require.Equal(t, []Bytes{1 << 40, 5 << 40, 256 << 20}, []Bytes{cfg.MaxUploadBytes, cfg.QuotaBytes, cfg.BufferBytes})
	require.Empty(t, cfg.Warnings)
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	cfg, err := load(t, minimalFile,
		"SLUIS_PUBLIC_URL=HTTPS://DMS.Example:8443/Archief/\r",
		"SLUIS_CORS_ORIGINS=https://Portal.example:443/, http://localhost:5173",
		"SLUIS_BUFFER_BYTES=64 mib", "SLUIS_QUOTA_BYTES=2GB", "SLUIS_MAX_UPLOAD_BYTES=9007199254740992")
	require.NoError(t, err)
	require.Equal(t, URL("https://dms.example:8443/Archief"), cfg.PublicURL)
	require.Equal(t, "/Archief", cfg.PublicURL.Path())
	require.Equal(t, Origins{"https://portal.example", "http://localhost:5173"}, cfg.CORSOrigins)
	require.Equal(t, []Bytes{64 << 20, 2e9, 1 << 53}, []Bytes{cfg.BufferBytes, cfg.QuotaBytes, cfg.MaxUploadBytes})

	cfg, err = load(t, minimalFile, "SLUIS_CORS_ORIGINS=OFF")
	require.NoError(t, err)
	require.Empty(t, cfg.CORSOrigins)
}

func TestABadSettingIsNamed(t *testing.T) {
	for setting, reason := range map[string]string{
		"SLUIS_SECRET=":                                "is required",
		"SLUIS_SECRET=PRIVATE":                         "32 bytes",
		"SLUIS_SECRET_FILE=/run/secret":                "not both",
		"SLUIS_CALLBACK_TOKEN_FILE=/no/such/file":      "no such file",
		"SLUIS_CONFIG=/no/such/file":                   "no such file",
		"SLUIS_LISTEN=8080":                            "host and port",
		"SLUIS_LISTEN=:80800":                          "host and port",
		"SLUIS_PUBLIC_URL=dms.example":                 "https://",
		"SLUIS_PUBLIC_URL=https://u:PRIVATE@x.example": "without a user",
		"SLUIS_PUBLIC_URL=https://x.example/:id":       "its path",
		"SLUIS_PUBLIC_URL=https://x.example/a/../b":    "its path",
		"SLUIS_STORAGE_DIR=/var/lib/sluis":             "exactly one",
		"SLUIS_S3_BUCKET=s3://files":                   "bare name",
		"SLUIS_CORS_ORIGINS=portal.example":            "not an origin",
		"SLUIS_CORS_ORIGINS=https://a.example,*":       "not an origin",
		"SLUIS_STAGE_TTL=7d":                           "unknown unit",
		"SLUIS_SWEEP_INTERVAL=0s":                      "more than zero",
		"SLUIS_QUOTA_BYTES=1,5TB":                      "whole number",
		"SLUIS_QUOTA_BYTES=1.000":                      "whole number",
		"SLUIS_QUOTA_BYTES=99999999999999999999":       "not a size",
		"SLUIS_BUFFER_BYTES=256":                       "8MiB or more",
		"SLUIS_LOG_LEVEL=loud":                         "unknown name",
	} {
		t.Run(setting, func(t *testing.T) {
			name, _, _ := strings.Cut(setting, "=")
			_, err := load(t, minimalFile, setting)
			require.ErrorContains(t, err, name)
			require.ErrorContains(t, err, reason)
			require.NotContains(t, err.Error(), "PRIVATE")
		})
	}
}

func TestEveryMissingSettingIsNamedAtOnce(t *testing.T) {
	_, err := Load(nil)
	for _, name := range []string{"SLUIS_PUBLIC_URL", "SLUIS_DATABASE_URL", "SLUIS_S3_BUCKET", "SLUIS_SECRET", "SLUIS_CONFIG"} {
		require.ErrorContains(t, err, name)
	}
}

func TestSecretsComeFromFilesAndTheEnvironment(t *testing.T) {
	cfg, err := load(t, `clients: [{id: portal, all: true, secret: "${NEW}", previousSecret: "$a-${OLD}"}]`,
		"SLUIS_SECRET=", "SLUIS_SECRET_FILE="+write(t, "\uFEFF"+secret+"\r\n"), "NEW_FILE="+write(t, "new\n"), "OLD=${NEW}: #")
	require.NoError(t, err)
	require.Equal(t, secret, cfg.Secret)
	require.Equal(t, "new", cfg.Clients[0].Secret)
	require.Equal(t, "$a-${NEW}: #", cfg.Clients[0].PreviousSecret)
}

func TestDoubtsAreWarnings(t *testing.T) {
	cfg, err := load(t, "clients: [{id: portal, secret: 0123, all: yes}]", "SLUIS_STAGE_TLL=1h")
	require.NoError(t, err)
	require.Equal(t, "0123", cfg.Clients[0].Secret)
	require.Len(t, cfg.Warnings, 2)
	require.Contains(t, cfg.Warnings[0], "SLUIS_STAGE_TLL")
	require.Contains(t, cfg.Warnings[1], `"portal"`)
}

func TestWhoDecidesOnGrants(t *testing.T) {
	cfg, err := load(t, "\uFEFFclients:\r\n- {id: a, secret: s, grants: []}\r\n- {id: b, secret: s}\r\n"+
		"services: [{kind: autorisaties, url: 'https://ac.example/api/v1/'}]\r\n---\r\n")
	require.NoError(t, err)
	require.True(t, cfg.Clients[0].HasLocalGrants())
	require.False(t, cfg.Clients[1].HasLocalGrants())
	require.Equal(t, "https://ac.example/api/v1", cfg.Services[0].URL)
}

func TestABadFileIsExplained(t *testing.T) {
	grant := func(fields string) string { return "clients: [{id: a, secret: s, grants: [{" + fields + "}]}]" }
	for file, reason := range map[string]string{
		"":                                     "lists nobody",
		"clients:\n- id: a\n  secert: s":       "line 3: field secert not found",
		"clients: [{id: a, id: b}]":            "already defined",
		minimalFile + "\n---\nservices: []":    "second YAML document",
		"clients: [{id: a, all: true}]":        "clients[0].secret: is required",
		"clients: [{id: a, secret: s}]":        "clients[0]: needs all: true or grants",
		"clients: [{id: a}, {id: a}]":          `clients[1].id: "a" is listed twice`,
		`clients: [{id: a, secret: "${X}"}]`:   "clients[0].secret: X: is not set",
		"clients: [{all: true, grants: [{}]}]": "keep one of the two",
		grant("scopes: [documenten.lees]"):     `grants[0].scopes: "documenten.lees" is not one of`,
		grant("informatieobjecttype: Bijlage"): "grants[0].informatieobjecttype: must be a URL",
		grant("scopes: [documenten.lezen]"):    "grants[0].maxVertrouwelijkheidaanduiding",
		"documentTypes: [{uuid: 12}]":          `documentTypes[0].uuid: "12" is not a UUID`,
		"services: [{kind: zaak}]":             `services[0].kind: "zaak" is not one of`,
		"services: [{clientId: sluis}]":        "both clientId and secret",

		"services: [{kind: notificaties}, {kind: notificaties}]": "listed twice",
	} {
		t.Run(reason, func(t *testing.T) {
			_, err := load(t, file)
			require.ErrorContains(t, err, "SLUIS_CONFIG")
			require.ErrorContains(t, err, reason)
		})
	}
}
