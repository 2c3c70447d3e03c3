// Package deployment tests Sluis as an operator meets it: real processes, behind the shipped nginx.conf.
package deployment

import (
	"testing"

	"github.com/sluis-gateway/sluis/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// proxied is the deployment that the manual describes, under a path prefix.
var proxied = rig.Shared(rig.Options{Replicas: 2, TLS: true, Prefix: "/dms"})
