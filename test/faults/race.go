//go:build race

package faults

// UnderRace says that the gateway has the race detector, which multiplies its memory.
const UnderRace = true
