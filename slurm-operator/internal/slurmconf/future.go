package slurmconf

import (
	"cmp"
	"fmt"
	"strings"
)

// Without limits, a worker's size is not known beforehand, so that Slurm must refuse no job for it.
const (
	unknownCPUs      = 512
	unknownMemoryMiB = 16 << 20
	slurmMaxNodes    = 65536
)

// Future describes the workers that a NodeSet may come to have. Slurm refuses a job that
// its partition's nodes could never run, but counts nodes in the state FUTURE, which it
// otherwise hides and never contacts.
type Future struct {
	Count int
	// CPUs and MemoryMiB are zero if unknown.
	CPUs, MemoryMiB int64
	Features        []string
	GRES            string
}

// FutureNode names the first of a node set's FUTURE nodes. No pod can have a name with an underscore.
func FutureNode(nodeSet string) string { return nodeSet + "_future1" }

func (f Future) line(nodeSet string) string {
	line := fmt.Sprintf("NodeName=%s_future[1-%d] State=FUTURE CPUs=%d RealMemory=%d Features=%s",
		nodeSet, f.Count, cmp.Or(f.CPUs, unknownCPUs), cmp.Or(f.MemoryMiB, unknownMemoryMiB), strings.Join(f.Features, ","))
	if f.GRES != "" {
		line += " Gres=" + f.GRES
	}
	return line
}

// parseFuture finds the line that was written for a node set.
func parseFuture(slurmConf, nodeSet string) *Future {
	_, line, found := strings.Cut(slurmConf, "\nNodeName="+nodeSet+"_future[1-")
	line, _, _ = strings.Cut(line, "\n")
	line, gres, _ := strings.Cut(line, " Gres=")
	future, features := Future{GRES: gres}, ""
	if _, err := fmt.Sscanf(line, "%d] State=FUTURE CPUs=%d RealMemory=%d Features=%s", &future.Count, &future.CPUs, &future.MemoryMiB, &features); err != nil || !found {
		return nil
	}
	future.Features = strings.Split(features, ",")
	return &future
}

// nodeRoom keeps the FUTURE nodes from using up the room for real ones.
func (c Cluster) nodeRoom() int {
	room := c.MaxNodeCount
	for _, set := range c.NodeSets {
		if set.Future != nil {
			room += set.Future.Count
		}
	}
	return min(room, slurmMaxNodes)
}
