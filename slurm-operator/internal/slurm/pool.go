package slurm

import (
	"bytes"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Pool holds one Cluster for each Controller.
type Pool struct {
	// lifetime ends all pollers.
	lifetime context.Context
	pace     Pace

	mu       sync.Mutex
	clusters map[types.NamespacedName]*Cluster
}

// NewPool returns a Pool whose pollers run until ctx ends.
func NewPool(ctx context.Context, pace Pace) *Pool {
	return &Pool{lifetime: ctx, pace: pace, clusters: map[types.NamespacedName]*Cluster{}}
}

// Cluster returns a Controller's Cluster. Its state is unknown until Connect is called.
func (p *Pool) Cluster(controller types.NamespacedName) *Cluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clusters[controller] == nil {
		p.clusters[controller] = newCluster(p.pace)
	}
	return p.clusters[controller]
}

// Connect makes sure that a Controller's cluster is polled at a URL.
func (p *Pool) Connect(controller types.NamespacedName, url string, jwtKey []byte) {
	cluster, client := p.Cluster(controller), NewClient(url, jwtKey)
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	if cluster.stop != nil {
		if cluster.client.url == client.url && bytes.Equal(cluster.client.key, jwtKey) {
			return
		}
		cluster.stop()
	}
	ctx, stop := context.WithCancel(p.lifetime)
	cluster.client, cluster.stop = client, stop
	go cluster.poll(ctx)
}

// Disconnect stops polling a cluster, whose state is then unknown for the given reason.
func (p *Pool) Disconnect(controller types.NamespacedName, reason error) {
	cluster := p.Cluster(controller)
	cluster.mu.Lock()
	if cluster.stop != nil {
		cluster.stop()
		cluster.stop = nil
	}
	cluster.mu.Unlock()
	cluster.publish(&View{Err: reason}, time.Time{})
}

// Forget drops a watcher from all clusters, and the clusters that nobody needs any more.
func (p *Pool) Forget(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, cluster := range p.clusters {
		cluster.mu.Lock()
		_, watched := cluster.interests[id]
		delete(cluster.interests, id)
		if watched && cluster.stop == nil && len(cluster.interests) == 0 {
			delete(p.clusters, key)
		}
		cluster.mu.Unlock()
	}
}
