package placement

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// Stage is how far a request has come.
type Stage int

// The stages.
const (
	// Untouchable: it is ignored, paused or not selected. It keeps what it has.
	Untouchable Stage = iota
	// Unplaced: it has no Cluster.
	Unplaced
	// Reserved: a Cluster is chosen, but only in memory.
	Reserved
	// Noted: the choice and the finalizer are stored on the request, so it may be bound.
	Noted
	// Granted: its status names the Cluster.
	Granted
	// Leaving: it is being deleted.
	Leaving
)

// Claim is a request that has, or is to get, a certain Cluster.
type Claim struct {
	Request *v1alpha1.ClusterRequest
	Stage   Stage
}

// Situation is all that bears on one Cluster.
type Situation struct {
	Policy *Policy
	// Cluster's Tenants and Unowned are not read; Settle counts for itself.
	Cluster Cluster
	// Claims are oldest first, and none is Leaving.
	Claims []Claim
	// Released holds the bindings of requests that are leaving, or were granted another Cluster.
	Released sets.Set[types.UID]
	// Orphaned holds the bindings of requests that a live read did not find.
	Orphaned sets.Set[types.UID]
	Now      time.Time
}

// Change is the one write that a Cluster needs next.
type Change struct {
	// Write, if set, is the Cluster to store.
	Write *v1alpha1.Cluster
	// Delete comes before the last binding is released, so that a crash between the two leaks nothing.
	Delete bool
	// Rejected are the requests that the Cluster no longer takes.
	Rejected []types.UID
	// Repaired counts the granted requests whose binding Write puts back, and Cleared the orphaned bindings that it drops.
	Repaired, Cleared int
	// Revisit, if set, is when the grace period ends.
	Revisit time.Duration
}

type settler struct {
	Situation
	Change
	want  *v1alpha1.Cluster
	bound sets.Set[types.UID]
	// held counts the requests that have a place but no binding.
	held int
}

// Settle combines all that is to be bound, released and repaired on a Cluster. It does not change the situation.
func Settle(situation Situation) Change {
	current := situation.Cluster
	before := Bindings(current.Cluster)
	s := &settler{Situation: situation, want: current.DeepCopy(), bound: before.Difference(situation.Released).Difference(situation.Orphaned)}
	s.bindClaims()
	if conditions.IsPaused(current.Cluster) && !current.Planned {
		return Change{Rejected: s.Rejected}
	}
	s.Cleared = len(s.Orphaned.Difference(s.bound))
	s.writeBindings(before)
	switch {
	case current.DeletionTimestamp != nil:
	case len(s.bound) > 0:
		s.markInUse()
	case current.Planned:
		if current.Labels[v1alpha1.SpareLabel] != "true" {
			return s.Change
		}
	case s.dueForDeletion():
		return Change{Delete: true, Rejected: s.Rejected}
	}
	if current.Planned || !slices.Equal(s.want.Finalizers, current.Finalizers) ||
		!maps.Equal(s.want.Labels, current.Labels) || !maps.Equal(s.want.Annotations, current.Annotations) {
		s.Write = s.want
	}
	return s.Change
}

func (s *settler) bindClaims() {
	var heirs, noted, reserved []Claim
	seats := s.Cluster
	seats.Unowned = s.Orphaned
	for _, claim := range s.Claims {
		switch {
		case s.bound.Has(claim.Request.UID):
		case claim.Stage == Granted && s.Cluster.DeletionTimestamp == nil:
			s.bound.Insert(claim.Request.UID)
			s.Repaired++
		case claim.Stage == Granted, claim.Stage == Untouchable:
			s.held++
		case inherits(&seats, claim.Request):
			heirs = append(heirs, claim)
		case claim.Stage == Noted:
			noted = append(noted, claim)
		default:
			reserved = append(reserved, claim)
		}
	}
	seats.Unowned = s.Orphaned.Clone()
	for _, claim := range heirs {
		former := FormerUID(claim.Request, KeyOf(s.want))
		if s.admit(claim, seats) && claim.Stage == Reserved {
			// The old binding is the proof of its place, so it stays until the new one can be written.
			s.bound.Insert(former)
			s.held--
		}
		seats.Unowned.Delete(former)
	}
	seats.Unowned = nil
	for _, claim := range slices.Concat(noted, reserved) {
		if s.Cluster.Spec.Tenancy == v1alpha1.TenancyExclusive {
			// An orphaned binding is among the marks by which an Exclusive Cluster is known.
			seats.Unowned = s.Orphaned
		}
		s.admit(claim, seats)
	}
}

func (s *settler) admit(claim Claim, cluster Cluster) bool {
	cluster.Tenants = len(s.bound) + s.held
	switch purpose := s.Policy.Purposes[claim.Request.Spec.Purpose]; {
	case purpose == nil || purpose.admit(&cluster, claim.Request) != hasRoom:
		s.Rejected = append(s.Rejected, claim.Request.UID)
		return false
	case claim.Stage == Noted:
		s.bound.Insert(claim.Request.UID)
	default:
		s.held++
	}
	return true
}

func (s *settler) writeBindings(before sets.Set[types.UID]) {
	s.want.Finalizers = slices.DeleteFunc(s.want.Finalizers, func(finalizer string) bool {
		uid, isBinding := strings.CutPrefix(finalizer, v1alpha1.BindingFinalizerPrefix)
		return isBinding && !s.bound.Has(types.UID(uid))
	})
	for _, uid := range sets.List(s.bound.Difference(before)) {
		s.want.Finalizers = append(s.want.Finalizers, v1alpha1.BindingFinalizerPrefix+string(uid))
	}
}

func (s *settler) markInUse() {
	delete(s.want.Labels, v1alpha1.SpareLabel)
	delete(s.want.Annotations, v1alpha1.SpareForAnnotation)
	delete(s.want.Annotations, v1alpha1.SpareTemplateAnnotation)
	delete(s.want.Annotations, v1alpha1.EmptySinceAnnotation)
	if s.want.Spec.Tenancy != v1alpha1.TenancyExclusive {
		return
	}
	for _, claim := range s.Claims {
		if claim.Stage == Untouchable || !s.bound.Has(claim.Request.UID) {
			continue
		}
		if s.want.Annotations[v1alpha1.OwnerAnnotation] == "" {
			metav1.SetMetaDataAnnotation(&s.want.ObjectMeta, v1alpha1.OwnerAnnotation, KeyOf(claim.Request).String())
		}
		s.copyMetadata(claim.Request.Labels, metav1.SetMetaDataLabel)
		s.copyMetadata(claim.Request.Annotations, metav1.SetMetaDataAnnotation)
	}
}

func (s *settler) copyMetadata(from map[string]string, set func(*metav1.ObjectMeta, string, string)) {
	for key, value := range from {
		if strings.HasPrefix(key, v1alpha1.CopiedMetadataPrefix) {
			set(&s.want.ObjectMeta, key, value)
		}
	}
}

// dueForDeletion judges a Cluster without bindings. If it is to go later, it marks it.
func (s *settler) dueForDeletion() bool {
	empty := Cluster{Cluster: s.Cluster.Cluster}
	if s.Cluster.Retiring && s.held == 0 && (empty.Spare() || empty.Expiring()) {
		return true
	}
	// Orphaned bindings never start this: their requests may be about to be restored.
	if !empty.disposable() || (len(s.Released) == 0 && !empty.Expiring()) {
		delete(s.want.Annotations, v1alpha1.EmptySinceAnnotation)
		return false
	}
	since, err := time.Parse(time.RFC3339, s.want.Annotations[v1alpha1.EmptySinceAnnotation])
	if err != nil || len(s.Released) > 0 {
		since = s.Now
		metav1.SetMetaDataAnnotation(&s.want.ObjectMeta, v1alpha1.EmptySinceAnnotation, since.UTC().Format(time.RFC3339Nano))
	}
	s.Revisit = max(0, since.Add(s.Policy.gracePeriod(s.want)).Sub(s.Now))
	return s.Revisit == 0 && s.held == 0
}
