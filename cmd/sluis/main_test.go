package main

import (
	"testing"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { rig.Main(m, services.NoLeaks) }
