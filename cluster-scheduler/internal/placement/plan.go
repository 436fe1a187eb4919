package placement

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/pkg/config"
	"quintet.dev/shared/conditions"
)

// detailedWaits is how many of a purpose's waiting requests get the live counts.
// The rest get a fixed text, or each change to a Cluster would rewrite them all.
const detailedWaits = 20

// Snapshot is all that bears on one purpose.
type Snapshot struct {
	Policy  *Policy
	Purpose string
	// Waiting are the requests without a Cluster, oldest first.
	Waiting []*v1alpha1.ClusterRequest
	// Clusters are those that list the purpose, in any order.
	Clusters []Cluster
	// Lookup finds any other Cluster, for its name's sake.
	Lookup func(Key) (Cluster, bool)
	// ReplaceFailed allows unused Clusters that have failed to be retired now.
	ReplaceFailed bool
	Random        *rand.Rand
}

// Decision is the answer to one request.
type Decision struct {
	Request *v1alpha1.ClusterRequest
	// Cluster is zero if the request has to wait.
	Cluster Key
	// Verdict explains the choice or the wait.
	Verdict conditions.Verdict
}

// Outcome is what Plan decides.
type Outcome struct {
	Decisions []Decision
	Create    []*v1alpha1.Cluster
	// Retire names unused Clusters to delete.
	Retire []Key
	// FoundFailed is true if an unused Cluster has failed, whether or not it could be retired now.
	FoundFailed bool
}

type planner struct {
	Snapshot
	Outcome
	purpose *Purpose
	// listing holds copies of the Clusters, which the plan changes as it goes; members are those that the purpose includes.
	listing map[Key]*Cluster
	members []*Cluster
	// blocked remembers, by home namespace, that there is no room, which stays so for the rest of the plan.
	blocked map[string]tally
	waits   int
}

// Plan places a purpose's waiting requests and keeps its spares. It does not change the snapshot.
func Plan(snapshot Snapshot) Outcome {
	p := &planner{
		Snapshot: snapshot, purpose: snapshot.Policy.Purposes[snapshot.Purpose],
		listing: make(map[Key]*Cluster, len(snapshot.Clusters)), blocked: map[string]tally{},
	}
	p.Clusters = append([]Cluster(nil), snapshot.Clusters...)
	if p.purpose == nil {
		return p.planUnmapped()
	}
	for i := range p.Clusters {
		p.add(&p.Clusters[i])
	}
	// Earlier choices go first, or a newcomer could take a restored request's place.
	var undecided []*v1alpha1.ClusterRequest
	for _, request := range p.Waiting {
		if !p.followNote(request) {
			undecided = append(undecided, request)
		}
	}
	for _, request := range undecided {
		if !p.followNote(request) {
			p.place(request)
		}
	}
	p.keepSpares()
	return p.Outcome
}

func (p *planner) add(cluster *Cluster) {
	p.listing[KeyOf(cluster.Cluster)] = cluster
	if p.purpose.includes(cluster) {
		p.members = append(p.members, cluster)
	}
}

func (p *planner) find(key Key) *Cluster {
	if cluster := p.listing[key]; cluster != nil {
		return cluster
	}
	if other, found := p.Lookup(key); found {
		return &other
	}
	return nil
}

func (p *planner) atCap() bool {
	return p.purpose.MaxClusters > 0 && len(p.members) >= p.purpose.MaxClusters
}

func (p *planner) grant(request *v1alpha1.ClusterRequest, cluster *Cluster, format string, args ...any) {
	key := KeyOf(cluster.Cluster)
	if inherits(cluster, request) {
		cluster.Unowned = cluster.Unowned.Clone().Delete(FormerUID(request, key))
	}
	cluster.Tenants++
	p.Decisions = append(p.Decisions, Decision{request, key, Bound(key, fmt.Sprintf(format, args...))})
}

// Bound is the verdict for a request that has its Cluster.
func Bound(cluster Key, why string) conditions.Verdict {
	return conditions.Done(v1alpha1.ReasonGranted, "Bound to Cluster %s, %s", cluster, why)
}

func (p *planner) wait(request *v1alpha1.ClusterRequest, verdict conditions.Verdict) {
	p.Decisions = append(p.Decisions, Decision{Request: request, Verdict: verdict})
}

func (p *planner) create(blueprint *v1alpha1.Cluster) *Cluster {
	cluster := &Cluster{Cluster: blueprint, Planned: true}
	p.add(cluster)
	p.Create = append(p.Create, blueprint)
	return cluster
}

// followNote repeats the choice that a crash or a restore interrupted, if it is still a valid one.
func (p *planner) followNote(request *v1alpha1.ClusterRequest) bool {
	key := NotedCluster(request)
	if key == (Key{}) || !p.Policy.Watches(key.Namespace) {
		return false
	}
	switch cluster := p.find(key); {
	case cluster != nil && p.purpose.admit(cluster, request) == hasRoom:
		p.grant(request, cluster, "which was chosen for it before")
	case cluster == nil && FormerUID(request, key) != "" && p.purpose.couldName(key, request) && !p.atCap():
		p.grant(request, p.create(p.purpose.Blueprint(key, request)), "made anew under the name that it had before")
	default:
		return false
	}
	return true
}

func (p *planner) place(request *v1alpha1.ClusterRequest) {
	home := p.purpose.Home(request)
	if !p.Policy.Watches(home) {
		p.wait(request, NotWatched(home))
		return
	}
	key := p.newName(request)
	holder := p.find(key)
	if p.purpose.exclusive() && holder != nil && !holder.Spare() && p.purpose.admit(holder, request) == hasRoom {
		p.grant(request, holder, "which was made for a request of this name")
		return
	}
	best, considered := p.choose(request, home)
	badName, valid := p.purpose.checkName(key, request)
	switch {
	case best != nil && best.Spare():
		p.grant(request, best, "a spare; %s", considered)
	case best != nil:
		p.grant(request, best, "chosen by strategy %s; %s", p.purpose.Strategy, considered)
	case !valid:
		p.wait(request, badName)
	case holder != nil:
		p.wait(request, p.nameInUse(holder, request))
	case p.atCap():
		p.wait(request, p.noCapacity(considered))
	case p.purpose.exclusive():
		p.grant(request, p.create(p.purpose.Blueprint(key, request)), "a new one, since purpose %s is Exclusive and no spare was free", p.Purpose)
	default:
		p.grant(request, p.create(p.purpose.Blueprint(key, request)), "a new one; %s", considered)
	}
}

// choose returns the best Cluster with room, if there is one.
func (p *planner) choose(request *v1alpha1.ClusterRequest, home string) (best *Cluster, considered tally) {
	if known, blocked := p.blocked[home]; blocked {
		return nil, known
	}
	if p.purpose.exclusive() && p.purpose.Spares == 0 && !p.atCap() {
		return nil, considered
	}
	ties := 0
	for _, cluster := range p.members {
		standing := p.purpose.admitIncluded(cluster, request)
		if standing != unrelated {
			considered[standing]++
		}
		if standing != hasRoom {
			continue
		}
		order := -1
		if best != nil {
			order = p.compare(cluster, best)
		}
		if order < 0 {
			best, ties = cluster, 1
		} else if order == 0 {
			if ties++; p.Random.IntN(ties) == 0 {
				best = cluster
			}
		}
	}
	if best == nil && p.atCap() {
		p.blocked[home] = considered
	}
	return best, considered
}

// compare puts the better Cluster first. Only strategy Random leaves ties.
func (p *planner) compare(a, b *Cluster) int {
	if p.purpose.HealthAware && a.Ready() != b.Ready() {
		return trueFirst(a.Ready(), b.Ready())
	}
	// Spares come last: Balanced would give each request a spare of its own.
	if a.Spare() != b.Spare() {
		return trueFirst(b.Spare(), a.Spare())
	}
	byName := CompareKeys(KeyOf(a.Cluster), KeyOf(b.Cluster))
	switch {
	case a.Spare():
		return compareSpares(a, b)
	case p.purpose.Strategy == config.StrategyBalanced:
		return cmp.Or(a.load()-b.load(), byName)
	case p.purpose.Strategy == config.StrategyPacked:
		return cmp.Or(b.load()-a.load(), byName)
	case p.purpose.Strategy == config.StrategyRandom:
		return 0
	}
	return byName
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// newName is the name that a new Cluster for the request would have.
func (p *planner) newName(request *v1alpha1.ClusterRequest) Key {
	home := p.purpose.Home(request)
	text, fixed := p.purpose.Naming(p.Purpose)
	switch {
	case fixed:
		return Key{Namespace: home, Name: text}
	case !wantsRandomName(request):
		// A Shared Cluster outlives the request that it was named after, and one that takes no tenants must not block that name.
		key := Key{Namespace: home, Name: text + hashSuffix(request)}
		if holder := p.find(key); holder == nil || p.purpose.exclusive() || !slices.Contains([]standing{beingDeleted, cordoned, failed}, p.purpose.admit(holder, request)) {
			return key
		}
	}
	if noted := NotedCluster(request); p.purpose.couldName(noted, request) && p.find(noted) == nil {
		return noted
	}
	return p.freeRandomName(home, text)
}

func (p *planner) freeRandomName(namespace, prefix string) Key {
	for {
		if key := (Key{Namespace: namespace, Name: randomName(prefix, p.Random)}); p.find(key) == nil {
			return key
		}
	}
}

func (p *planner) noCapacity(considered tally) conditions.Verdict {
	detail := considered.String()
	if p.waits++; p.waits > detailedWaits {
		detail = fmt.Sprintf("%d or more older requests are waiting", detailedWaits)
	} else if slices.ContainsFunc(p.members, func(c *Cluster) bool { return c.Refused }) {
		detail += "; a Cluster that the API server refuses holds a place (see the requests with reason ClusterRefused)"
	}
	return conditions.Waiting(v1alpha1.ReasonAtCapacity, "Purpose %s is at its maxClusters of %d; %s. The oldest request is served first when room comes free",
		p.Purpose, p.purpose.MaxClusters, detail)
}

func (p *planner) nameInUse(holder *Cluster, request *v1alpha1.ClusterRequest) conditions.Verdict {
	key, standing := KeyOf(holder.Cluster), p.purpose.admit(holder, request)
	_, fixed := p.purpose.Naming(p.Purpose)
	switch {
	case holder.going():
		return conditions.Waiting(v1alpha1.ReasonClusterUnavailable, "Cluster %s is being deleted; a new one is made as soon as that name is free", key)
	case standing == paused:
		return ClusterPaused(key)
	case fixed && standing != unrelated && standing != otherTenancy:
		return conditions.Waiting(v1alpha1.ReasonClusterUnavailable,
			"Cluster %s is %s, and purpose %s has no other name for one. Set its template.metadata.generateName to allow more", key, standing, p.Purpose)
	case fixed:
		return conditions.Stall(v1alpha1.ReasonClusterConflict,
			"Cluster %s has the name that purpose %s needs, but is %s. Remove it, or give the template another name", key, p.Purpose, standing)
	}
	why := standing.String()
	if standing == taken || standing == expiring {
		why = "not this request's"
	}
	return conditions.Stall(v1alpha1.ReasonClusterConflict,
		"Cluster %s has the name that this request needs, but is %s. Remove it, or label the request %s=true", key, why, v1alpha1.RandomizeClusterNameLabel)
}

// ClusterPaused is the verdict for a request that needs a change to a paused Cluster.
func ClusterPaused(cluster Key) conditions.Verdict {
	return conditions.Waiting(v1alpha1.ReasonClusterUnavailable, "Cluster %s is paused: remove its annotation %s", cluster, conditions.PausedAnnotation)
}
