package slurmconf

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Ports, paths and file names of the image contract.
const (
	SlurmctldPort  = 6817
	SlurmdPort     = 6818
	SlurmdbdPort   = 6819
	SlurmrestdPort = 6820

	Dir          = "/etc/slurm"
	LogDir       = "/var/log/slurm"
	SlurmctldLog = LogDir + "/slurmctld.log"
	SlurmdLog    = LogDir + "/slurmd.log"

	SlurmFile    = "slurm.conf"
	SlurmdbdFile = "slurmdbd.conf"
	CgroupFile   = "cgroup.conf"
	GresFile     = "gres.conf"
	SlurmKeyFile = "slurm.key"
	JWTKeyFile   = "jwt.key"
	JWKSFile     = "jwks.json"
)

// Files that a user's of the same name replace.
const (
	DefaultCgroupConf = "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n"
	DefaultGresConf   = "AutoDetect=nvidia\n"
)

const logTimeFormat = "iso8601,format_stderr"

// Address is where a daemon is dialled.
type Address struct {
	Host string
	Port int
}

// Cluster is what slurm.conf is made from.
type Cluster struct {
	Name string
	// Hostname is slurmctld's own name for itself, where that differs from Controller.Host.
	Hostname   string
	Controller Address
	// Accounting is nil for a cluster without it.
	Accounting *Address
	JWKS       bool
	Cgroups    bool
	Metrics    bool
	// MaxNodeCount is the room for dynamic nodes.
	MaxNodeCount int

	Prologs, Epilogs, SlurmctldPrologs, SlurmctldEpilogs []string

	NodeSets []NodeSet
	Extra    string
}

// NodeSet is a Slurm node set, whose nodes have its name as a feature.
type NodeSet struct {
	Name string
	// Partition says whether it has a partition, with the parameters in Config.
	Partition bool
	Config    string
	// Closed keeps the partition for the jobs that it has, but refuses new ones.
	Closed bool
	// Future is set for a set that autoscales.
	Future *Future
}

var (
	cgroupsDisabled = regexp.MustCompile(`(?im)^\s*CgroupPlugin\s*=\s*disabled`)
	stateParameter  = regexp.MustCompile(`(?i)(^|\s)State=\S*`)
)

// UsesCgroups reports whether a cgroup.conf leaves cgroups on.
func UsesCgroups(cgroupConf string) bool { return !cgroupsDisabled.MatchString(Normalize(cgroupConf)) }

// StateDir is where slurmctld saves a cluster's state.
func StateDir(clusterName string) string { return "/var/spool/slurmctld/" + clusterName }

func auth(jwks bool) []setting {
	parameters := "jwt_key=" + Dir + "/" + JWTKeyFile
	if jwks {
		parameters += ",jwks=" + Dir + "/" + JWKSFile
	}
	return []setting{
		{"AuthType", "auth/slurm"}, {"AuthInfo", "use_client_ids"},
		{"AuthAltTypes", "auth/jwt"}, {"AuthAltParameters", parameters},
	}
}

func (c Cluster) clientSettings() []setting {
	host := c.Controller.Host
	if c.Hostname != "" {
		host = fmt.Sprintf("%s(%s)", c.Hostname, host)
	}
	settings := append([]setting{
		{"ClusterName", c.Name}, {"SlurmUser", "slurm"}, {"SlurmctldHost", host},
		{"SlurmctldPort", strconv.Itoa(c.Controller.Port)}, {"CredType", "cred/slurm"},
	}, auth(c.JWKS)...)
	if c.Accounting == nil {
		return append(settings, setting{"AccountingStorageType", "accounting_storage/none"})
	}
	return append(settings,
		setting{"AccountingStorageType", "accounting_storage/slurmdbd"},
		setting{"AccountingStorageHost", c.Accounting.Host},
		setting{"AccountingStoragePort", strconv.Itoa(c.Accounting.Port)})
}

// ClientConf is the short slurm.conf with which a client reaches the cluster.
func (c Cluster) ClientConf() string { return render(c.clientSettings(), nil, "") }

// SlurmConf is slurmctld's slurm.conf. It names no node, so scaling leaves it alone.
func (c Cluster) SlurmConf() string {
	settings := append(c.clientSettings(), []setting{
		{"SlurmdUser", "root"}, {"SlurmdPort", strconv.Itoa(SlurmdPort)},
		{"StateSaveLocation", StateDir(c.Name)}, {"SlurmdSpoolDir", "/var/spool/slurmd"},
		{"GresTypes", "gpu"}, {"ReturnToService", "2"}, {"MaxNodeCount", strconv.Itoa(c.nodeRoom())},
		{"SlurmctldLogFile", SlurmctldLog}, {"SlurmSchedLogFile", SlurmctldLog}, {"SlurmdLogFile", SlurmdLog},
		{"LogTimeFormat", logTimeFormat},
		{"CommunicationParameters", "block_null_hash"}, {"SelectTypeParameters", "CR_Core_Memory"},
	}...)
	gather := "linux"
	if c.Cgroups {
		gather = "cgroup"
		settings = append(settings, []setting{
			{"SlurmctldParameters", "enable_configless,enable_stepmgr"}, {"ProctrackType", "proctrack/cgroup"},
			{"PrologFlags", "Contain"}, {"TaskPlugin", "task/affinity,task/cgroup"},
		}...)
	} else {
		settings = append(settings, []setting{
			{"SlurmctldParameters", "enable_configless"}, {"ProctrackType", "proctrack/linuxproc"}, {"TaskPlugin", "task/affinity"},
		}...)
	}
	if c.Accounting == nil {
		gather = "none"
	} else {
		settings = append(settings, setting{"AccountingStorageTRES", "gres/gpu"})
	}
	settings = append(settings, setting{"JobAcctGatherType", "jobacct_gather/" + gather})
	if c.Metrics {
		settings = append(settings, setting{"MetricsType", "metrics/openmetrics"})
	}
	return render(settings, append(c.scriptLines(), c.nodeSetLines()...), c.Extra)
}

func (c Cluster) scriptLines() []string {
	var lines []string
	add := func(prefix string, scripts []string) {
		for _, script := range scripts {
			lines = append(lines, prefix+script)
		}
	}
	add("PrologSlurmctld="+Dir+"/", c.SlurmctldPrologs)
	add("EpilogSlurmctld="+Dir+"/", c.SlurmctldEpilogs)
	// slurmctld sends a script to the workers only if its name has no slash.
	add("Prolog=", c.Prologs)
	add("Epilog=", c.Epilogs)
	return lines
}

func (c Cluster) nodeSetLines() []string {
	var lines []string
	for _, set := range c.NodeSets {
		if set.Future != nil {
			lines = append(lines, set.Future.line(set.Name))
		}
		lines = append(lines, fmt.Sprintf("NodeSet=%[1]s Feature=%[1]s", set.Name))
		if !set.Partition {
			continue
		}
		config := set.Config
		if set.Closed {
			config = stateParameter.ReplaceAllString(config, "") + " State=DRAIN"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("PartitionName=%[1]s Nodes=%[1]s %[2]s", set.Name, strings.TrimSpace(config))))
	}
	return lines
}

var ownNodeSet = regexp.MustCompile(`(?m)^NodeSet=(\S+) Feature=(\S+)$(?:\nPartitionName=(\S+) Nodes=(\S+)(.*))?`)

// ParseNodeSets finds the lines that SlurmConf wrote for NodeSets.
func ParseNodeSets(slurmConf string) []NodeSet {
	var sets []NodeSet
	ours, _, _ := strings.Cut(slurmConf, extraMarker)
	for _, match := range ownNodeSet.FindAllStringSubmatch(ours, -1) {
		if name := match[1]; name == match[2] {
			set := NodeSet{Name: name, Future: parseFuture(ours, name)}
			if match[3] == name && match[4] == name {
				set.Partition, set.Config = true, strings.TrimSpace(match[5])
			}
			sets = append(sets, set)
		}
	}
	return sets
}

var ownClusterName = regexp.MustCompile(`(?m)^ClusterName=(\S+)$`)

// ParseClusterName finds the name that SlurmConf wrote, if it wrote one.
func ParseClusterName(slurmConf string) string {
	ours, _, _ := strings.Cut(slurmConf, extraMarker)
	if match := ownClusterName.FindStringSubmatch(ours); match != nil {
		return match[1]
	}
	return ""
}
