package zgw_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const racers = 20

// race makes the calls at the same moment, and counts their outcomes.
func race(call func(i int) answer) ([]answer, map[string]int) {
	answers, start := make([]answer, racers), make(chan struct{})
	var running sync.WaitGroup
	for i := range answers {
		running.Go(func() {
			<-start
			answers[i] = call(i)
		})
	}
	close(start)
	running.Wait()
	outcomes := map[string]int{}
	for _, a := range answers {
		outcomes[a.refusal()]++
	}
	return answers, outcomes
}

func TestRacingClients(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	t.Run("generated identificatie, next to clients that bring the same numbers", func(t *testing.T) {
		answers, _ := race(func(i int) answer {
			identification := ""
			if i%2 == 1 {
				identification = fmt.Sprintf("DOCUMENT-2026-%010d", i/2+1)
			}
			return s.do(t, "POST", documentsURL, s.members(inhoud("een"), object{"identificatie": identification}))
		})
		seen := map[string]bool{}
		for i, a := range answers {
			if i%2 == 1 && a.status != 201 {
				a.invalid(t, "identificatie identificatie-niet-uniek")
				continue
			}
			identification := a.is(t, 201).document(t).Identification
			require.False(t, seen[identification])
			seen[identification] = true
		}
	})

	t.Run("the same identificatie", func(t *testing.T) {
		_, outcomes := race(func(int) answer {
			return s.do(t, "POST", documentsURL, s.members(omvang(3), object{"identificatie": "een"}))
		})
		require.Equal(t, map[string]int{"Created": 1, "identificatie identificatie-niet-uniek": racers - 1}, outcomes)
	})

	t.Run("lock, update and unlock", func(t *testing.T) {
		url := s.create(t).URL
		answers, outcomes := race(func(int) answer { return s.do(t, "POST", url+"/lock", nil) })
		require.Equal(t, map[string]int{"OK": 1, "nonFieldErrors existing-lock": racers - 1}, outcomes)
		var lock string
		for _, a := range answers {
			if a.status == 200 {
				lock = a.document(t).Lock
			}
		}

		answers, _ = race(func(i int) answer {
			return s.do(t, "PUT", url, s.members(inhoud(strconv.Itoa(i)), object{"lock": lock}))
		})
		for i, a := range answers {
			require.Equal(t, strconv.Itoa(i), s.content(t, url, strconv.Itoa(a.is(t, 200).document(t).Version)))
		}
		require.Equal(t, racers+1, s.get(t, url).Version)

		_, outcomes = race(func(int) answer { return s.unlock(t, url, lock) })
		require.Equal(t, map[string]int{"No Content": 1, "nonFieldErrors incorrect-lock-id": racers - 1}, outcomes)
	})

	t.Run("unlocks that join parts", func(t *testing.T) {
		d := s.create(t, omvang(3))
		s.sendPart(t, d.Parts[0], d.Lock, "een")
		_, outcomes := race(func(int) answer { return s.unlock(t, d.URL, d.Lock) })
		require.Equal(t, map[string]int{"No Content": racers}, outcomes)
		require.Equal(t, "een", s.content(t, d.URL, ""))
		require.Equal(t, []string{"create"}, s.announced(t, d.URL))
	})

	t.Run("everything at once leaves a whole file", func(t *testing.T) {
		for range 5 {
			d, lock := s.lockedFile(t)
			part := s.patch(t, d.URL, lock, omvang(5)).Parts[0]
			s.sendPart(t, part, lock, "nieuw")
			answers, _ := race(func(i int) answer {
				switch {
				case i == 0:
					return s.unlock(t, d.URL, "")
				case i%3 == 0:
					return s.unlock(t, d.URL, lock)
				case i%3 == 1:
					return s.do(t, "PATCH", d.URL, object{"lock": lock, "titel": "Ander"})
				}
				return s.sendForm(t, part.URL, "inhoud", "nieuw", "lock", lock)
			})
			for _, a := range answers {
				require.NotEqual(t, 500, a.status, "%s", a.body)
			}
			got, content := s.get(t, d.URL), s.content(t, d.URL, "")
			require.False(t, got.Locked)
			require.Contains(t, []string{"oud", "nieuw"}, content)
			require.EqualValues(t, len(content), *got.Size)
		}
	})
}
