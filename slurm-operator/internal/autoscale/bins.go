package autoscale

import (
	"maps"
	"slices"

	"quintet.dev/slurm-operator/internal/slurm"
)

// Resources are what jobs use up.
type Resources struct {
	CPUs, MemoryMiB int64
	GRES            slurm.GRES
}

// Offer is what an empty node has for jobs.
type Offer struct {
	Resources
	Features, Partitions []string
}

// bin is a node that is being packed.
type bin struct {
	Offer
	// name is empty for a worker that this decision adds.
	name string
	free Resources
}

func newBin(offer Offer) *bin {
	return &bin{Offer: offer, free: Resources{offer.CPUs, offer.MemoryMiB, maps.Clone(offer.GRES)}}
}

func binOf(node *slurm.Node) *bin {
	b := newBin(Offer{Resources{node.CPUs, node.MemoryMiB, node.GRES}, node.Features, node.Partitions})
	b.name = node.Name
	share{bin: b, Resources: Resources{node.UsedCPUs, node.UsedMemoryMiB, node.UsedGRES}}.take()
	return b
}

func (b *bin) full() bool { return b.free.CPUs <= 0 || b.free.MemoryMiB <= 0 }

// share is the part of a job that one node runs.
type share struct {
	Resources
	bin   *bin
	isNew bool
}

func (s share) take() {
	s.bin.free.CPUs -= s.CPUs
	s.bin.free.MemoryMiB -= s.MemoryMiB
	for name, count := range s.GRES {
		if s.bin.free.GRES[name] > 0 {
			s.bin.free.GRES[name] -= count
		}
	}
}

// spread divides a job among bins, and then among up to room new ones. It returns nil if that cannot be done.
func spread(demand *slurm.Demand, partition string, bins []*bin, offer *Offer, room int) []share {
	left := Resources{CPUs: demand.CPUs, GRES: maps.Clone(demand.GRES)}
	var shares []share
	for i := range len(bins) + room {
		next := share{isNew: i >= len(bins)}
		if next.isNew {
			next.bin = newBin(*offer)
		} else {
			next.bin = bins[i]
		}
		if !slices.Contains(next.bin.Partitions, partition) || !next.fill(demand, left, int64(len(shares))) {
			if next.isNew {
				return nil
			}
			continue
		}
		shares = append(shares, next)
		left.CPUs -= next.CPUs
		for name := range left.GRES {
			if left.GRES[name] -= next.GRES[name]; left.GRES[name] <= 0 {
				delete(left.GRES, name)
			}
		}
		if int64(len(shares)) >= demand.MinNodes && left.CPUs <= 0 && len(left.GRES) == 0 {
			return shares
		}
	}
	return nil
}

// fill makes the share as large as its bin allows and the job can use, and reports whether the bin can take part at all.
func (s *share) fill(demand *slurm.Demand, left Resources, nodesSoFar int64) bool {
	free, empty := s.bin.free, s.bin.free.CPUs == s.bin.CPUs
	// With a limit on its nodes, each must carry its part of the job.
	part := func(total int64) int64 {
		if demand.MaxNodes == 0 {
			return 0
		}
		nodes := max(1, demand.MaxNodes-nodesSoFar)
		return (total + nodes - 1) / nodes
	}
	nodesToCome := max(0, demand.MinNodes-nodesSoFar-1)

	cpus := free.CPUs
	if demand.MemoryPerCPU > 0 {
		cpus = min(cpus, free.MemoryMiB/demand.MemoryPerCPU)
	}
	cpus -= cpus % demand.CPUsPerTask
	least := max(demand.CPUsPerNode, part(left.CPUs))
	s.CPUs = max(least, min(cpus, left.CPUs-nodesToCome*demand.CPUsPerNode))
	if s.MemoryMiB = demand.MemoryPerNode + s.CPUs*demand.MemoryPerCPU; s.MemoryMiB == 0 {
		s.MemoryMiB = s.bin.MemoryMiB
	}
	if cpus < least || s.MemoryMiB > free.MemoryMiB || (demand.Exclusive && !empty) ||
		!satisfies(s.bin.Features, demand.Features) || slices.Contains(demand.Excluded, s.bin.name) {
		return false
	}
	s.GRES = slurm.GRES{}
	maps.Copy(s.GRES, demand.GRESPerNode)
	for name := range demand.GRES {
		s.GRES[name] = max(s.GRES[name], 1, part(left.GRES[name]), min(free.GRES[name], left.GRES[name]-nodesToCome))
	}
	for name, count := range s.GRES {
		if count > free.GRES[name] {
			return false
		}
	}
	if demand.Exclusive {
		s.MemoryMiB = free.MemoryMiB
	}
	return true
}
