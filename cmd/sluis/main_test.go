package main

import (
	"testing"

	"github.com/sluis-gateway/sluis/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
