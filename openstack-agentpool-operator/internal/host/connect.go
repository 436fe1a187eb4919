package host

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/shared/conditions"
)

// attempted reports whether anything may exist in the cloud for this host.
func (p *pass) attempted() bool {
	return p.host.Annotations[v1alpha1.AnnotationCloudScope] != "" || p.status.ScopeHash != "" || p.status.PendingCreate != "" || p.hasRecords()
}

func (p *pass) hasRecords() bool {
	return slices.ContainsFunc(cloud.Kinds, func(kind cloud.Kind) bool { return *p.idOf(kind) != "" })
}

// statusLost reports whether the status has forgotten what exists, as it does in a restore.
func (p *pass) statusLost() bool {
	return p.host.Annotations[v1alpha1.AnnotationCloudScope] != "" && p.status.ScopeHash == ""
}

// connect logs in with the Secret as it is now, provided that it leads to where the host's resources are.
func (p *pass) connect(ctx context.Context) error {
	placement := p.config.OpenStack
	name, secret := placement.CredentialsSecretRef.Name, &corev1.Secret{}
	err := p.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: p.host.Namespace, Name: name}, secret)
	if apierrors.IsNotFound(err) {
		return conditions.Stall(v1alpha1.ReasonCredentialsUnavailable, "Waiting for credentials: create Secret %s, or name another in the pool", name)
	}
	if err != nil {
		return err
	}
	credentials, err := cloud.ParseCredentials(secret.Data)
	if err != nil {
		return fmt.Errorf("in Secret %s, %w", name, err)
	}
	p.scope = credentials.Scope(placement.Region)
	recorded := p.host.Annotations[v1alpha1.AnnotationCloudScope]
	if recorded != "" && recorded != p.scope {
		return conditions.Stall(v1alpha1.ReasonCloudScopeChanged,
			"Secret %s leads to another Keystone or project than the one with this host's resources; nothing is done until it leads back", name)
	}
	target := cloud.Target{Credentials: credentials, Region: placement.Region, Timeout: time.Duration(placement.APITimeoutSeconds) * time.Second}
	if p.session, err = p.sessions.Open(ctx, target); err != nil {
		return err
	}
	if recorded == "" && p.attempted() {
		return p.takeOver(ctx)
	}
	return nil
}

// enterScope comes before the first write to the cloud. From then on cleanup needs credentials.
func (p *pass) enterScope(ctx context.Context) error {
	if err := p.annotate(ctx, v1alpha1.AnnotationCloudScope, p.scope); err != nil || p.status.ScopeHash != "" {
		return err
	}
	p.status.ScopeHash = p.scope
	return p.checkpoint(ctx)
}

// takeOver accepts a host from the operator that this one replaces. Its scope hash is computed
// in another way, so the proof of the right scope is a recorded resource with the host's mark.
func (p *pass) takeOver(ctx context.Context) error {
	proven := p.status.ScopeHash == p.scope || !p.hasRecords()
	for _, kind := range cloud.Kinds {
		if proven || *p.idOf(kind) == "" {
			continue
		}
		found, err := p.session.Get(ctx, kind, *p.idOf(kind))
		if err != nil {
			return err
		}
		proven = found != nil && found.Owner == p.owner()
	}
	if !proven {
		return conditions.Stall(v1alpha1.ReasonCloudScopeChanged,
			"None of this host's resources is in the Secret's project. Correct the Secret or, if they are really gone, annotate the host with %s=%s",
			v1alpha1.AnnotationCloudScope, p.scope)
	}
	return p.enterScope(ctx)
}

// recoverStatus finds the resources again by name and mark.
func (p *pass) recoverStatus(ctx context.Context) error {
	for _, kind := range cloud.Kinds {
		if _, err := p.adopt(ctx, kind); err != nil {
			return err
		}
	}
	p.status.ScopeHash = p.scope
	return conditions.Waiting(v1alpha1.PhaseRecoveringResource, "The status was lost, and the host's resources have been looked up again")
}
