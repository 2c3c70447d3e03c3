// Package config reads Sluis's settings from the environment and a YAML file,
// and refuses those that cannot work.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"
)

const prefix = "SLUIS_"

// minSecretBytes is the key length that HMAC-SHA-256 asks for.
const minSecretBytes = 32

// Config is every setting. The doc tags become the manual's settings page.
type Config struct {
	Listen        Address `env:"LISTEN" envDefault:"127.0.0.1:8080" doc:"Host and port to serve on."`
	MetricsListen Address `env:"METRICS_LISTEN" doc:"Host and port of a private listener for metrics and pprof. Off unless set."`
	PublicURL     URL     `env:"PUBLIC_URL" doc:"Required. The address that clients use, with its port and path prefix. Every URL in an answer is built from it, never from request headers. The proxy must not strip the prefix."`
	CORSOrigins   Origins `env:"CORS_ORIGINS" envDefault:"*" doc:"Origins whose pages may call Sluis, separated by commas; these may also send cookies. Or an asterisk for any origin, without cookies. Or off, when the proxy does CORS."`

	DatabaseURL     string        `env:"DATABASE_URL" doc:"Required. PostgreSQL 14 or later. A replica opens ten connections unless pool_max_conns in the URL says otherwise. Through a PgBouncer without max_prepared_statements, add default_query_exec_mode=cache_describe."`
	DatabaseTimeout time.Duration `env:"DATABASE_TIMEOUT" envDefault:"20s" doc:"How long a query may take, and how long the wait for a connection. Migrations and jobs have longer limits of their own."`

	S3Bucket         string `env:"S3_BUCKET" doc:"The bucket that holds the files. Credentials and region come from the usual AWS settings."`
	S3Endpoint       URL    `env:"S3_ENDPOINT" doc:"An S3 server other than Amazon's, addressed in path style."`
	S3PublicEndpoint URL    `env:"S3_PUBLIC_ENDPOINT" doc:"The S3 address that clients can reach. With it, signed PUTs and download links bypass Sluis."`
	S3Checksums      bool   `env:"S3_CHECKSUMS" envDefault:"true" doc:"Has the store verify a checksum of every write. Turn it off only for a store that refuses the headers."`
	StorageDir       string `env:"STORAGE_DIR" doc:"A directory in place of S3. Replicas must share it."`

	Path                  string        `env:"CONFIG" doc:"Required. Path of the YAML file."`
	Secret                string        `env:"SECRET" doc:"Required. Signs upload tokens and links; 32 bytes or more, the same on all replicas."`
	PreviousSecret        string        `env:"PREVIOUS_SECRET" doc:"A second secret that is accepted but never signed with, for rotation."`
	CallbackToken         string        `env:"CALLBACK_TOKEN" doc:"The bearer token with which the Notificaties API reports changed authorisations; 32 bytes or more. Without it the callback refuses everyone."`
	PreviousCallbackToken string        `env:"PREVIOUS_CALLBACK_TOKEN" doc:"A second callback token, for rotation."`
	TokenMaxAge           time.Duration `env:"TOKEN_MAX_AGE" envDefault:"1h" doc:"How long a client token without exp lasts, counted from its iat."`
	GrantsTTL             time.Duration `env:"GRANTS_TTL" envDefault:"30s" doc:"How long a replica keeps grants from the Autorisaties API."`

	StageTTL       time.Duration `env:"STAGE_TTL" envDefault:"168h" doc:"How long an upload may take, counted from its announcement."`
	StageGrace     time.Duration `env:"STAGE_GRACE" envDefault:"15m" doc:"How long the bytes of an expired upload stay before the sweep removes them."`
	SweepInterval  time.Duration `env:"SWEEP_INTERVAL" envDefault:"1m" doc:"Time between sweeps."`
	MaxUploadBytes Bytes         `env:"MAX_UPLOAD_BYTES" envDefault:"1TiB" doc:"The largest file."`
	QuotaStages    int64         `env:"QUOTA_STAGES" envDefault:"1000" doc:"Open uploads per uploader."`
	QuotaBytes     Bytes         `env:"QUOTA_BYTES" envDefault:"5TiB" doc:"Total size of an uploader's open uploads."`
	BufferBytes    Bytes         `env:"BUFFER_BYTES" envDefault:"256MiB" doc:"Upload buffers of the whole process. Go's soft memory limit is this plus 128 MiB, unless GOMEMLIMIT is set. Past that limit, clients that stand still are cut off."`

	MaxConnections  int64         `env:"MAX_CONNECTIONS" envDefault:"4096" doc:"Open connections of one replica. Each holds memory beside the upload buffers; one more is answered 503."`
	IdleTimeout     time.Duration `env:"IDLE_TIMEOUT" envDefault:"1m" doc:"How long a request body may stand still. A download gets twice as long."`
	ShutdownTimeout time.Duration `env:"SHUTDOWN_TIMEOUT" envDefault:"25s" doc:"How long requests and jobs get to finish after SIGTERM."`
	LogLevel        slog.Level    `env:"LOG_LEVEL" envDefault:"info" doc:"One of debug, info, warn and error. Requests are logged at info."`

	File `env:"-"`
	// Warnings are doubts that do not stop the start.
	Warnings []string `env:"-"`
}

// Load reads the settings from environ, which has the form of os.Environ, and
// from the YAML file that they name. Its error lists everything that is wrong.
func Load(environ []string) (Config, error) {
	vars := variables(env.ToMap(environ))
	cfg, err := parse(vars)
	if err != nil {
		return Config{}, err
	}
	var fileErr error
	if cfg.Path != "" {
		cfg.File, fileErr = readFile(cfg.Path, vars)
	}
	if err := errors.Join(cfg.validate(), fileErr); err != nil {
		return Config{}, err
	}
	cfg.Warnings = append(unknownSettings(vars), cfg.weakSecrets()...)
	return cfg, nil
}

// LoadFile reads the YAML file alone, for commands that need no other setting.
func LoadFile(path string, environ []string) (File, error) {
	return readFile(path, env.ToMap(environ))
}

// setting is one environment variable and the field that it fills.
type setting struct {
	name  string
	field reflect.StructField
}

func settings() []setting {
	var all []setting
	for field := range reflect.TypeFor[Config]().Fields() {
		if key := field.Tag.Get("env"); key != "-" {
			all = append(all, setting{prefix + key, field})
		}
	}
	return all
}

func parse(vars variables) (Config, error) {
	var errs []error
	values := map[string]string{}
	names := map[string]string{}
	for _, s := range settings() {
		value, err := vars.get(s.name)
		errs = append(errs, err)
		values[s.name], names[s.field.Name] = value, s.name
	}
	cfg, err := env.ParseAsWithOptions[Config](env.Options{Prefix: prefix, Environment: values})
	if all, ok := errors.AsType[env.AggregateError](err); ok {
		for _, err := range all.Errors {
			// The library names the Go field, which an operator has never seen.
			if bad, ok := errors.AsType[env.ParseError](err); ok {
				err = fmt.Errorf("%s: %w", names[bad.Name], bad.Err)
			}
			errs = append(errs, err)
		}
	}
	return cfg, errors.Join(errs...)
}

func (c *Config) validate() error {
	var found faults
	const missing = "is required"
	found.unless(c.PublicURL != "", "SLUIS_PUBLIC_URL", missing)
	found.unless(c.DatabaseURL != "", "SLUIS_DATABASE_URL", missing)
	found.unless(c.Path != "", "SLUIS_CONFIG", missing)
	found.unless(c.Secret != "", "SLUIS_SECRET", missing+"; make one with: openssl rand -hex 32")
	found.unless(routable.MatchString(c.PublicURL.Path()), "SLUIS_PUBLIC_URL",
		"its path may hold only letters, digits and -._~ between single slashes")

	found.unless((c.S3Bucket == "") != (c.StorageDir == ""), "SLUIS_S3_BUCKET, SLUIS_STORAGE_DIR", "set exactly one of these")
	found.unless(c.S3Bucket != "" || c.S3Endpoint == "", "SLUIS_S3_ENDPOINT", "needs SLUIS_S3_BUCKET")
	found.unless(c.S3Bucket != "" || c.S3PublicEndpoint == "", "SLUIS_S3_PUBLIC_ENDPOINT", "needs SLUIS_S3_BUCKET")
	found.unless(!strings.ContainsAny(c.S3Bucket, "/: "), "SLUIS_S3_BUCKET", "must be the bucket's bare name")

	for name, secret := range map[string]string{
		"SLUIS_SECRET": c.Secret, "SLUIS_PREVIOUS_SECRET": c.PreviousSecret,
		"SLUIS_CALLBACK_TOKEN": c.CallbackToken, "SLUIS_PREVIOUS_CALLBACK_TOKEN": c.PreviousCallbackToken,
	} {
		found.unless(secret == "" || len(secret) >= minSecretBytes, name, "must be %d bytes or more", minSecretBytes)
	}
	for name, value := range map[string]int64{
		"SLUIS_TOKEN_MAX_AGE": int64(c.TokenMaxAge), "SLUIS_GRANTS_TTL": int64(c.GrantsTTL),
		"SLUIS_STAGE_TTL": int64(c.StageTTL), "SLUIS_SWEEP_INTERVAL": int64(c.SweepInterval),
		"SLUIS_IDLE_TIMEOUT": int64(c.IdleTimeout), "SLUIS_SHUTDOWN_TIMEOUT": int64(c.ShutdownTimeout),
		"SLUIS_DATABASE_TIMEOUT": int64(c.DatabaseTimeout),
		"SLUIS_MAX_UPLOAD_BYTES": int64(c.MaxUploadBytes), "SLUIS_QUOTA_BYTES": int64(c.QuotaBytes),
		"SLUIS_QUOTA_STAGES": c.QuotaStages, "SLUIS_MAX_CONNECTIONS": c.MaxConnections,
	} {
		found.unless(value > 0, name, "must be more than zero")
	}
	found.unless(c.StageGrace >= 0, "SLUIS_STAGE_GRACE", "must not be negative")
	found.unless(c.BufferBytes >= 8<<20, "SLUIS_BUFFER_BYTES", "must be 8MiB or more, to hold a part")
	slices.Sort(found)
	return found.err()
}

// unknownSettings only warns, since Kubernetes sets SLUIS_PORT and the like for a service of that name.
func unknownSettings(vars variables) []string {
	unknown := maps.Clone(vars)
	for _, s := range settings() {
		delete(unknown, s.name)
		delete(unknown, s.name+fileSuffix)
	}
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		if strings.HasPrefix(name, prefix) {
			warnings = append(warnings, name+" is not a setting of the server")
		}
	}
	return warnings
}

// faults gathers what is wrong, so that one failed start shows all of it.
type faults []string

func (f *faults) unless(ok bool, name, reason string, args ...any) {
	if !ok {
		*f = append(*f, name+": "+fmt.Sprintf(reason, args...))
	}
}

func (f *faults) err() error {
	if len(*f) == 0 {
		return nil
	}
	return errors.New(strings.Join(*f, "\n"))
}
