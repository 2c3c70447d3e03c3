//go:build race

package faults

// underRace says that the gateway has the race detector, which multiplies its memory.
const underRace = true
