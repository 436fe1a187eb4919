package configfile

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"quintet.dev/cluster-scheduler/pkg/config"
)

const plain = `scheduler:
  selectors:
    clusters:
      matchLabels: {ours: "true"}
  purposeMappings:
    team:
      tenancyCount: 3
      emptyGracePeriod: 10m
      selector:
        matchExpressions: [{key: retired, operator: DoesNotExist}]
      template:
        metadata:
          labels: {ours: "true"}
        spec:
          profile: small
          tenancy: Shared
          kubernetes: {version: "1.30"}
`

const asJSON = "{\n\t\"scheduler\": {\"selectors\": {\"clusters\": {\"matchLabels\": {\"ours\": \"true\"}}},\n\t\"purposeMappings\": {\"team\": {" +
	`"tenancyCount":3,"emptyGracePeriod":"10m","selector":{"matchExpressions":[{"key":"retired","operator":"DoesNotExist"}]},` +
	`"template":{"metadata":{"creationTimestamp":null,"labels":{"ours":"true"}},"spec":{"profile":"small","tenancy":"Shared","kubernetes":{"version":"1.30"}}}}}}}`

func load(texts ...string) (Loaded, error) {
	var sources []Source
	for _, text := range texts {
		sources = append(sources, Source{Name: "f.yaml", Text: text})
	}
	return Load(sources)
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want, err := load(plain)
	require.NoError(t, err)
	team := want.Config.PurposeMappings["team"]
	assert.Equal(t, config.ScopeNamespaced, want.Config.Scope)
	assert.Equal(t, config.StrategyBalanced, want.Config.Strategy)
	assert.Equal(t, 10*time.Minute, team.EmptyGracePeriod.Duration)
	assert.Equal(t, "ours=true,!retired", team.CompletedSelector.String())
	assert.True(t, want.Config.CompletedSelectors.Requests.Matches(labels.Set{}))
	assert.Empty(t, want.Warnings)

	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+plain)))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + plain,
		"UTF-16":          string(wide),
		"JSON":            asJSON,
		"marked JSON":     "\ufeff" + asJSON,
		"documents":       "---\n# nothing\n---\naccessRequest: {a: 1}\nhelmDeployer: {}\n---\n" + plain + "---\n",
		"unquoted":        strings.ReplaceAll(plain, `"`, ""),
		"anchors": "base: &base {profile: large, tenancy: Shared}\nours: &ours {ours: 'true'}\n" +
			strings.NewReplacer(`{ours: "true"}`, "*ours", "tenancy: Shared", "<<: *base").Replace(plain),
	} {
		got, err := load(text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestEveryMistakeIsReportedWithItsPath(t *testing.T) {
	_, err := load(`scheduler:
  scope: cluster
  strategy: Best
  selectors:
    clusters: {matchLabels: {ours: "1"}}
    requests: {matchExpressions: [{key: a, operator: in, values: [b]}]}
  purposeMappings:
    "": {template: {metadata: {labels: {ours: "1"}}, spec: {profile: p, tenancy: Shared}}}
    empty:
    mcp: {tenancyCount: -1, maxClusters: many, emptyGracePeriod: 10, selector: {matchLabels: {a: b}}, template: {spec: {tenancy: shared}}}
    warm: {spares: 3, maxClusters: 2, template: {metadata: {labels: {ours: "1"}}, spec: {profile: [p], tenancy: Exclusive}}}
`)
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	want := []string{
		`[mcp].emptyGracePeriod: must be a duration`, `[mcp].maxClusters: must be a whole number, not "many" (f.yaml, line 10)`,
		`[warm].template.spec.profile: must be text, not a list`,
		`scheduler.scope: Invalid value: "cluster": letter case matters: write "Cluster"`, `scheduler.strategy: Unsupported value: "Best"`,
		`requests.matchExpressions[0].operator: Invalid value: "in": letter case matters: write "In"`,
		`a purpose must not be empty`, `[empty]: Required`, `[mcp].template.spec.profile: Required`, `write "Shared"`,
		`would not match selectors.clusters`, `would not match this purpose's selector`,
		`scheduler.purposeMappings[mcp].tenancyCount: Invalid value: -1`, `must not exceed maxClusters`, `needs template.metadata.namespace`,
	}
	require.Len(t, lines, len(want), err.Error())
	for i, line := range lines {
		assert.Contains(t, line, want[i])
	}
}

func TestWhatOpenMCPAcceptedOnlyWarns(t *testing.T) {
	loaded, err := load(`Scheduler:
  stratgy: Simple
  purposeMappings:
    own:
      TenancyCount: 2
      template:
        metadata: {name: mine, generateName: ` + strings.Repeat("G", 56) + `, finalizers: [a], labels: {a: yes}}
        spec: {profile: p, tenancy: Exclusive}
`)
	require.NoError(t, err)
	assert.Equal(t, 2, loaded.Config.PurposeMappings["own"].TenancyCount)
	assert.Equal(t, "true", loaded.Config.PurposeMappings["own"].Template.Labels["a"])
	for _, want := range []string{
		`write "scheduler"`, `write "tenancyCount"`, "scheduler.stratgy: unknown key", "tenancyCount: has no effect", "metadata.name: is ignored",
		"finalizers: is ignored", "over 55 characters", "no valid Cluster name", `yes is read as "true"`,
	} {
		assert.Contains(t, strings.Join(loaded.Warnings, "\n"), want)
	}
}

func TestSourcesMergeInOrder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"conf/a.yaml":        plain,
		"conf/b/c.json":      `{"scheduler": {"scope": "Cluster", "strategy": "Simple"}}`,
		"conf/d.yml":         "scheduler: {scope: '', strategy: Random, purposeMappings: {team: {tenancyCount: 0, template: {metadata: {labels: {b: c}}}}}}",
		"conf/notes.txt":     "{",
		"conf/..data/a.yaml": "{",
		"last":               "scheduler: {purposeMappings: {team: {template: {spec: {profile: large}}}}}",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	var paths Paths
	require.NoError(t, paths.Set(dir+"/conf,"+dir+"/last"))
	sources, err := paths.Read()
	require.NoError(t, err)
	loaded, err := Load(sources)
	require.NoError(t, err)
	team := loaded.Config.PurposeMappings["team"]
	assert.Equal(t, config.ScopeCluster, loaded.Config.Scope)
	assert.Equal(t, config.StrategyRandom, loaded.Config.Strategy)
	assert.Equal(t, 3, team.TenancyCount)
	assert.Equal(t, "large", team.Template.Spec.Profile)
	assert.Equal(t, map[string]string{"ours": "true", "b": "c"}, team.Template.Labels)
	assert.Contains(t, strings.Join(loaded.Warnings, "\n"), "does not replace the earlier 3")

	require.NoError(t, os.WriteFile(dir+"/last", make([]byte, maxFileBytes+1), 0o600))
	_, err = paths.Read()
	assert.ErrorContains(t, err, "at most 1 MiB")
}

func TestUnusableFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "scheduler: Required",
		"purposeMappings: {}":      "scheduler: Required",
		"- a":                      "must be a map, not a list",
		"scheduler:\n\tscope: a":   "line 2 has a tab",
		"```yaml\nscheduler: {}":   "line 1 has a Markdown fence",
		"a:\u00a0b\nscheduler: {}": "line 1 has a no-break space",
		"scheduler: &a {<<: *a}":   "anchor",
	} {
		_, err := load(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSparesHaveALimit(t *testing.T) {
	const text = "scheduler: {purposeMappings: {a: {spares: %d, template: {metadata: {namespace: ns}, spec: {profile: p, tenancy: Exclusive}}}}}"
	_, err := load(fmt.Sprintf(text, config.MaxSpares))
	require.NoError(t, err)
	_, err = load(fmt.Sprintf(text, config.MaxSpares+1))
	assert.ErrorContains(t, err, "from 0 to 1000")
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{plain, asJSON, "scheduler: {<<: [1, {a: b}], [a]: b}", "scheduler: {purposeMappings: {a: {spares: .nan}}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		loaded, err := load(text)
		require.Equal(t, err == nil, loaded.Config != nil)
		if err == nil {
			require.NoError(t, loaded.Config.Validate(nil))
		}
	})
}
