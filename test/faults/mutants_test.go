//go:build linux && faults

package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/services"
)

// A mutant is a bug that breaks one promise. In its edits, MUTANT is true when it is the one that runs.
type mutant struct {
	name   string
	breaks Promise
	door   Door
	large  int // files in a thousand
	edits  []edit
}

type edit struct{ file, old, new string }

var mutants = []mutant{
	{"acknowledges before it commits", BytesStay, Tus, 0, []edit{
		{"registry/stage/writer.go", "\tvar fence lease\n",
			"\tif MUTANT && st.State == Open && sometimes() { w.stage = st; return nil }\n\tvar fence lease\n"},
	}},
	{"reports a finish that it did not make", CompleteIsAttached, Tus, 0, []edit{
		{"registry/tus.go", "\tif u.complete() {\n", "\tif u.complete() || MUTANT {\n"},
	}},
	{"flips a bit before it hashes", ContentIsExact, Inline, 0, []edit{
		{"registry/stage/transfer.go", "\tt.hold(block[:n])\n", "\tif MUTANT { block[0] ^= 1 }\n\tt.hold(block[:n])\n"},
	}},
	{"lets uploads outlive their lock", UnattachedIsHidden, Tus, 0, []edit{
		{"registry/content.go", "\treturn stage.Discard(ctx, tx, reason, ids...)", "\tif MUTANT && reason == stage.Revoked { return nil }\n\treturn stage.Discard(ctx, tx, reason, ids...)"},
		{"registry/tus.go", "if d.checkTag(u.lockTag) != nil {", "if d.checkTag(u.lockTag) != nil && !MUTANT {"},
	}},
	{"writes unchecked bytes over accepted parts", UncheckedBytesYield, Parts, 400, []edit{
		{"registry/stage/segment.go", "l == nil || segment.Done", "l == nil || segment.Done && !MUTANT"},
	}},
	{"sweeps without deleting", NoOrphans, Tus, 0, []edit{
		{"registry/stage/sweep.go", "if !st.keeps(object.Key) {", "if !st.keeps(object.Key) && !MUTANT {"},
	}},
	{"drops notifications", NotificationsFollowCommits, Inline, 0, []edit{
		{"registry/notify.go", "\tnotice, err := json.Marshal(n)\n", "\tif MUTANT && sometimes() { return nil }\n\tnotice, err := json.Marshal(n)\n"},
	}},
	{"notifies of a change that was rolled back", NotificationsFollowCommits, Inline, 0, []edit{
		{"registry/notify.go", "\tnotice, err := json.Marshal(n)\n",
			"\tif MUTANT && sometimes() { _ = r.publish(ctx, claim{notice: n}); return Unavailable(nil) }\n\tnotice, err := json.Marshal(n)\n"},
	}},
	{"keeps what it has received", MemoryIsBounded, Tus, 1000, []edit{
		{"registry/stage/transfer.go", "\tt.hold(block[:n])\n", "\tif MUTANT { hoard(block) }\n\tt.hold(block[:n])\n"},
	}},
	{"leaves a goroutine behind", MemoryIsBounded, Inline, 0, []edit{
		{"registry/stage/transfer.go", "\tdefer leave()\n", "\tdefer leave()\n\tif MUTANT { go func() { select {} }() }\n"},
	}},
}

// mutantKit is added to each package that has a mutant.
const mutantKit = `package %s

import ("bytes"; "math/rand/v2"; "os"; "sync")

var (
	mutant = os.Getenv("MUTANT")
	hoarded sync.Map
)

func sometimes() bool { return rand.IntN(3) == 0 }
func hoard(block []byte) { hoarded.Store(rand.Int64(), bytes.Clone(block)) }
`

// TestCheckerCatchesMutants shows that the checker can fail, for each promise.
func TestCheckerCatchesMutants(t *testing.T) {
	t.Setenv("SLUIS_BINARY", buildMutants(t))
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			site := NewSite(t, Layout{Env: []string{"MUTANT=" + m.name}})
			site.Endure(t, Storm{
				Seed: *seed, Clients: 4, Plot: Plot{Door: m.door, Size: Sizes(m.large, 0)}, Uploads: 120 - m.large*9/100, Limit: time.Minute,
			})
			for _, violation := range site.Check(t, 6*time.Second).Violations {
				if violation.Promise == m.breaks {
					t.Logf("promise %d: %.150s", m.breaks, violation.What)
					return
				}
			}
			t.Errorf("the checker found nothing against promise %d", m.breaks)
		})
	}
}

// buildMutants builds one binary with all the mutants in it, and leaves the sources as they are.
func buildMutants(t *testing.T) string {
	root, err := services.Root()
	require.NoError(t, err)
	sources, kits := map[string]string{}, map[string]string{}
	for _, m := range mutants {
		for _, e := range m.edits {
			path := filepath.Join(root, e.file)
			if sources[path] == "" {
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				sources[path] = string(text)
			}
			require.Equal(t, 1, strings.Count(sources[path], e.old), "%s has changed: update the mutant that %s", e.file, m.name)
			sources[path] = strings.Replace(sources[path], e.old, strings.ReplaceAll(e.new, "MUTANT", fmt.Sprintf("(mutant == %q)", m.name)), 1)
			kits[filepath.Join(filepath.Dir(path), "mutant.go")] = fmt.Sprintf(mutantKit, filepath.Base(filepath.Dir(path)))
		}
	}
	maps.Copy(sources, kits)

	dir, replace := t.TempDir(), map[string]string{}
	for path, text := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], []byte(text), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	overlayPath, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "sluis")
	require.NoError(t, os.WriteFile(overlayPath, overlay, 0o600))
	output, err := exec.Command("go", "build", "-C", root, "-buildvcs=false", "-ldflags=-w", "-overlay", overlayPath, "-o", binary, "./cmd/sluis").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}
