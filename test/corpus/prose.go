package corpus

import (
	"math"
	"math/rand/v2"
	"strings"
)

var (
	// Dutch function words, the commonest first.
	functionWords = strings.Fields("de van het een en in is dat op te voor met die niet aan door zijn om bij deze ook als tot over")
	syllables     = strings.Fields("ver be ge aan on der ing heid lijk schap raad bouw weg zoek sluit vraag plan stuk dien ter")
)

// sentences returns n sentences of 4 to 16 words whose frequencies follow Zipf's law.
func sentences(n int) []string {
	dice := rand.New(rand.NewPCG(1, 1))
	rank := func(among int) int { return int(math.Pow(float64(among+1), dice.Float64())) - 1 }
	all := make([]string, n)
	for i := range all {
		words := make([]string, 4+dice.IntN(13))
		for at := range words {
			switch {
			case at > 0 && words[at-1] == "van" && dice.IntN(3) == 0:
				words[at] = "de"
			case dice.IntN(5) < 2:
				words[at] = functionWords[rank(len(functionWords))]
			default:
				for number := len(syllables) + rank(30_000); number > 0; number /= len(syllables) {
					words[at] += syllables[number%len(syllables)]
				}
			}
		}
		all[i] = " " + strings.Join(words, " ") + "."
	}
	return all
}
