package slurmconf

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sample(extra string) Cluster {
	return Cluster{
		Name: "ns_slurm", Hostname: "slurm-controller-0", Controller: Address{"slurm-controller.ns", 6817}, Cgroups: true, MaxNodeCount: 100,
		NodeSets: []NodeSet{{Name: "cpu"}, {Name: "gpu", Partition: true, Config: "Default=YES"}}, Extra: extra,
	}
}

func linesWith(text, key string) (found []string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.ToLower(line), strings.ToLower(key)+"=") {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return found
}

func TestExtraConfHasTheLastWordButKeepsWhatListsNeed(t *testing.T) {
	for extra, want := range map[string]string{
		"ReturnToService=1":                           "ReturnToService=1",
		"\ufeffreturntoservice=0\r\n":                 "returntoservice=0",
		"SlurmctldParameters=idle_on_node_suspend":    "SlurmctldParameters=enable_configless,enable_stepmgr,idle_on_node_suspend",
		"GresTypes=nic,gpu # comment":                 "GresTypes=gpu,nic",
		"AuthAltParameters=jwt_key=/k,max_lifespan=1": "AuthAltParameters=jwt_key=/k,max_lifespan=1",
	} {
		key, _, _ := strings.Cut(want, "=")
		assert.Equal(t, []string{want}, linesWith(sample(extra).SlurmConf(), key))
	}
}

func TestWithoutCgroupsNoPluginNeedsThem(t *testing.T) {
	assert.True(t, UsesCgroups("#CgroupPlugin=disabled"))
	cluster := sample("")
	cluster.Cgroups, cluster.Accounting = UsesCgroups("\ufeffcgroupplugin=Disabled\r\n"), &Address{"db", 7000}
	assert.NotContains(t, cluster.SlurmConf(), "cgroup")
	assert.Equal(t, []string{"AccountingStoragePort=7000"}, linesWith(cluster.SlurmConf(), "AccountingStoragePort"))
}

func TestNodeParameters(t *testing.T) {
	for extra, want := range map[string]string{
		"":                              "Features=cpu Gres=gpu:2",
		"weight=3 Feature=a FEATURES=b": "Features=cpu,a,b Gres=gpu:2 weight=3",
		"gres=gpu:a100:1\r\n":           "Features=cpu Gres=gpu:a100:1",
	} {
		got, err := NodeParameters("cpu", 2, extra)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, extra := range []string{"Weight", "Weight=", "Features=a'b", "Features=$(id)", "Features=a;b", "NodeName=x"} {
		_, err := NodeParameters("cpu", 0, extra)
		assert.ErrorContains(t, err, extra)
	}
}

func TestPartitionConfigStaysOnItsOwnLine(t *testing.T) {
	for _, config := range []string{"", "Default=YES MaxTime=1-00:00:00\n", `AllocNodes=login[1-2] TRESBillingWeights="CPU=1.0,Mem=0.25G"`} {
		assert.NoError(t, CheckPartitionConfig(config))
	}
	for _, config := range []string{"a=b\nProlog=/x", `a=b \`, "a=$(id)", "PartitionName=other", "Default"} {
		assert.Error(t, CheckPartitionConfig(config), config)
	}
}

func TestUsersSshdSettingsReplaceOursOutsideMatchBlocks(t *testing.T) {
	config := LoginSshdConfig("x11forwarding no\r\nSubsystem other /x\r\nMatch User a\r\n  UsePAM no\r\n")
	assert.NotContains(t, config, "X11Forwarding yes")
	assert.Contains(t, config, "UsePAM yes\nSubsystem sftp internal-sftp\nx11forwarding no\n")
}

func FuzzExtraConfKeepsOurNodeSetsAndConfigless(f *testing.F) {
	for _, seed := range []string{"", "SlurmctldParameters=\"a b\"", "NodeSet=x Feature=x\nPartitionName=x Nodes=x", "a=b \\\nSlurmctldParameters=c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, extra string) {
		cluster := sample(extra)
		assert.Equal(t, cluster.NodeSets, ParseNodeSets(cluster.SlurmConf()))
		assert.Contains(t, strings.ToLower(cluster.SlurmConf()), "enable_configless")
	})
}

func FuzzNodeParametersHoldNothingForAShell(f *testing.F) {
	for _, seed := range []string{"Weight=1", `Features="a,b"`, "a='", "a=$x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, extra string) {
		parameters, _ := NodeParameters("cpu", 1, extra)
		assert.False(t, strings.ContainsAny(parameters, "'\"`$\\;&|<>(){}*?!#\n"), parameters)
	})
}
