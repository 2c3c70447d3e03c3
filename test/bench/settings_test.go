package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/test/rig"
)

// A setting is what stands before and behind the gateway.
type setting struct {
	name             string
	latency          time.Duration
	nginx, directory bool
}

var settings = []setting{
	{name: "local S3"}, {name: "local S3 and nginx", nginx: true},
	{name: "remote S3", latency: remoteLatency}, {name: "directory", directory: true},
}

// A deployment is a setting that runs.
type deployment struct {
	*rig.Rig
	gateway process
	objects bucket.Bucket // the gateway's store, as far away as it is for the gateway
	empty   func()
}

func (s setting) start(b *testing.B) (d deployment) {
	if s.directory {
		d.Rig, d.gateway = startGateway(b, rig.Options{Directory: true})
		objects, err := bucket.NewDir(d.StorageDir)
		require.NoError(b, err)
		d.objects, d.empty = objects, func() { empty(b, objects) }
		return d
	}
	direct, far := store(b, s.latency)
	d.Rig, d.gateway = startGateway(b, rig.Options{
		Bucket: &far, Nginx: s.nginx, Env: []string{"SLUIS_S3_PUBLIC_ENDPOINT=" + far.Endpoint},
		// The same nginx, with the same buffers, also leads to the bucket.
		EditNginx: strings.NewReplacer(
			"upstream sluis {", "upstream store { server "+strings.TrimPrefix(far.Endpoint, "http://")+"; keepalive 128; }\nupstream sluis {",
			"location / {", "location /"+far.Name+`/ {
				proxy_pass http://store; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $http_host;
			}
			location / {`).Replace,
	})
	d.objects, d.empty = far.Open(b), func() { empty(b, direct.Open(b)) }
	return d
}
