package slurm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// Pace is how often a cluster is read.
type Pace struct {
	AtRest time.Duration
	// Urgent applies while a watcher waits for something, and after a failure.
	Urgent time.Duration
}

// DefaultPace is the operator's.
var DefaultPace = Pace{AtRest: 5 * time.Second, Urgent: 1500 * time.Millisecond}

// jobsMaxAge bounds how old the job list may get. It is by far the larger reply, so it is
// otherwise read only when a node changed or someone needs it.
const jobsMaxAge = 30 * time.Second

var errNotAsked = errors.New("the operator has had no answer from slurmrestd yet")

// Interest says what one watcher cares about.
type Interest struct {
	// Seen is the view that the watcher last acted on.
	Seen *View
	// Differs reports whether the watcher must act again on a new view. It is asked only about two known ones.
	Differs func(seen, next *View) bool
	Urgent  bool
	// Started is when the watcher last saw a slurmd start that Slurm does not know yet.
	Started time.Time
	// Jobs asks for the job list with every read.
	Jobs bool
	// Queue asks for Jobs, for a quicker pace at rest, and for the partitions whenever a job waits for nodes.
	Queue bool
	Wake  func()
}

// Cluster polls one Slurm cluster for all who watch it.
type Cluster struct {
	pace Pace
	// hurry tells the poller that its pace may have changed.
	hurry chan struct{}
	// reading admits one read at a time, so that views are published in order.
	reading chan struct{}

	mu        sync.Mutex
	client    *Client
	view      *View
	jobsAt    time.Time
	interests map[string]Interest
	stop      context.CancelFunc
}

func newCluster(pace Pace) *Cluster {
	return &Cluster{
		pace: pace, hurry: make(chan struct{}, 1), reading: make(chan struct{}, 1),
		view: &View{Err: errNotAsked}, interests: map[string]Interest{},
	}
}

// View returns the latest view without waiting.
func (c *Cluster) View() *View {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.view
}

// Client returns the client for updates. It is not nil once a view has been known.
func (c *Cluster) Client() *Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.client
}

// Refresh returns a view of nodes and jobs from a read that began after this call did.
func (c *Cluster) Refresh(ctx context.Context) *View { return c.read(ctx, true) }

func (c *Cluster) read(ctx context.Context, withJobs bool) *View {
	asked := time.Now()
	select {
	case c.reading <- struct{}{}:
		defer func() { <-c.reading }()
	case <-ctx.Done():
		return &View{Err: ctx.Err()}
	}
	c.mu.Lock()
	client, last, jobsAt, connected, wanted := c.client, c.view, c.jobsAt, c.stop != nil, c.wanted()
	c.mu.Unlock()
	// Callers who queued behind one read share the next, and none waits for two failures.
	if !connected || (last.At.After(asked) && jobsAt.After(asked)) || (!last.Known() && withJobs && time.Since(asked) > time.Second) {
		return last
	}

	view := &View{At: time.Now(), Jobs: last.Jobs}
	err := client.readNodes(ctx, view)
	if err == nil && (withJobs || !last.Known() || view.At.Sub(jobsAt) > jobsMaxAge || !SameLoad(last, view)) {
		jobsAt = view.At
		view.Jobs, err = client.readJobs(ctx)
	}
	if err == nil && wanted.Queue && slices.ContainsFunc(view.Jobs, func(job Job) bool { return job.Demand != nil }) {
		view.Partitions, err = client.readPartitions(ctx)
	}
	if err != nil {
		view = &View{At: view.At, Err: err}
	}
	if ctx.Err() == nil {
		view.attachJobs()
		c.publish(view, jobsAt)
	}
	return view
}

// SameLoad reports whether two views have the same nodes, each as busy as in the other.
func SameLoad(a, b *View) bool {
	return maps.EqualFunc(a.Nodes, b.Nodes, func(x, y *Node) bool {
		return x.State == y.State && x.UsedCPUs == y.UsedCPUs && (x.Busy() || x.LastBusy.Equal(y.LastBusy))
	})
}

func (v *View) attachJobs() {
	for _, job := range v.Jobs {
		for _, name := range job.Nodes {
			if node := v.Nodes[name]; node != nil {
				node.Jobs = append(node.Jobs, job.ID)
				if job.Deadline.After(node.Deadline) {
					node.Deadline = job.Deadline
				}
			}
		}
	}
	for _, node := range v.Nodes {
		slices.Sort(node.Jobs)
	}
}

func (c *Cluster) publish(view *View, jobsAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.view, c.jobsAt = view, jobsAt
	for id, interest := range c.interests {
		c.interests[id] = interest.catchUp(view)
	}
}

// catchUp wakes the watcher if it must, and moves it on to the new view, so that it holds no old one in memory.
func (i Interest) catchUp(next *View) Interest {
	switch seen := i.Seen; {
	case seen == next:
	case seen.Known() != next.Known(),
		seen.Known() && i.Differs(seen, next),
		!seen.Known() && seen.Err.Error() != next.Err.Error():
		i.Wake()
	}
	i.Seen = next
	return i
}

// Watch replaces a watcher's interest.
func (c *Cluster) Watch(id string, interest Interest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interests[id] = interest.catchUp(c.view)
	if interest.Urgent || interest.Queue {
		select {
		case c.hurry <- struct{}{}:
		default:
		}
	}
}

// due says how long until the next read, and whether a watcher wants jobs with it.
func (c *Cluster) due(lastRead time.Time, took time.Duration) (wait time.Duration, withJobs bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted, pace := c.wanted(), c.pace.AtRest
	if wanted.Urgent || !c.view.Known() {
		pace = c.pace.Urgent
	} else if wanted.Queue {
		pace = min(pace, 2*c.pace.Urgent)
	}
	// A slurmd registers within moments, so that is looked for sooner, in at most a tenth of slurmctld's time.
	if c.view.Known() && time.Since(wanted.Started) < c.pace.Urgent {
		pace = min(pace, max(c.pace.Urgent/6, 10*took))
	}
	if c.view.At.After(lastRead) {
		lastRead = c.view.At
	}
	return time.Until(lastRead.Add(pace)), wanted.Jobs || wanted.Queue
}

// wanted sums up what the watchers ask for. The caller holds mu.
func (c *Cluster) wanted() (all Interest) {
	for _, interest := range c.interests {
		all.Urgent, all.Jobs, all.Queue = all.Urgent || interest.Urgent, all.Jobs || interest.Jobs, all.Queue || interest.Queue
		if interest.Started.After(all.Started) {
			all.Started = interest.Started
		}
	}
	return all
}

func (c *Cluster) poll(ctx context.Context) {
	var (
		lastRead time.Time
		took     time.Duration
	)
	for ctx.Err() == nil {
		wait, withJobs := c.due(lastRead, took)
		if wait <= 0 {
			// Counted from the end of a read, so that a slow slurmctld gets a rest.
			began := time.Now()
			c.read(ctx, withJobs)
			lastRead, took = time.Now(), time.Since(began)
			continue
		}
		select {
		case <-ctx.Done():
		case <-c.hurry:
		case <-time.After(wait):
		}
	}
}
