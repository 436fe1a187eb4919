package placement

import (
	"crypto/sha3"
	"encoding/base32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/pkg/config"
	"quintet.dev/shared/conditions"
)

// Random names have the form that the API server gives to generateName. We draw them ourselves,
// so that a name is on record before its Cluster exists and a retry cannot make a second one.
const (
	randomAlphabet  = "bcdfghjklmnpqrstvwxz2456789"
	randomLength    = 5
	maxRandomPrefix = 58
)

// Blueprint returns a new Cluster of the given name for a request. It shares no memory with the template.
func (p *Purpose) Blueprint(key Key, request *v1alpha1.ClusterRequest) *v1alpha1.Cluster {
	cluster := p.fromTemplate(key)
	if p.exclusive() {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.OwnerAnnotation, KeyOf(request).String())
	}
	if prefix, fixed := p.Naming(p.Name); !fixed && wantsRandomName(request) {
		cluster.GenerateName = prefix
	}
	return cluster
}

func (p *Purpose) spareBlueprint(key Key) *v1alpha1.Cluster {
	cluster := p.fromTemplate(key)
	cluster.Labels[v1alpha1.SpareLabel] = "true"
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.SpareForAnnotation, p.Name)
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.SpareTemplateAnnotation, p.templateHash)
	return cluster
}

func (p *Purpose) fromTemplate(key Key) *v1alpha1.Cluster {
	cluster := &v1alpha1.Cluster{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name,
			Labels:      map[string]string{v1alpha1.DeleteWithoutRequestsLabel: "true"},
			Annotations: maps.Clone(p.Template.Annotations),
		},
		Spec: *p.Template.Spec.DeepCopy(),
	}
	maps.Copy(cluster.Labels, p.Template.Labels)
	if !slices.Contains(cluster.Spec.Purposes, p.Name) {
		cluster.Spec.Purposes = append(cluster.Spec.Purposes, p.Name)
	}
	return cluster
}

func wantsRandomName(request *v1alpha1.ClusterRequest) bool {
	return request.Labels[v1alpha1.RandomizeClusterNameLabel] == "true"
}

func hashSuffix(request *v1alpha1.ClusterRequest) string {
	return strings.ToLower(base32.StdEncoding.EncodeToString(sha3.SumSHAKE128([]byte(KeyOf(request).String()), 5)))
}

func randomPrefix(prefix string) string { return prefix[:min(len(prefix), maxRandomPrefix)] }

func randomName(prefix string, random *rand.Rand) string {
	name := []byte(randomPrefix(prefix))
	for range randomLength {
		name = append(name, randomAlphabet[random.IntN(len(randomAlphabet))])
	}
	return string(name)
}

// couldName reports whether the purpose might have given this name to a Cluster for the request.
func (p *Purpose) couldName(key Key, request *v1alpha1.ClusterRequest) bool {
	text, fixed := p.Naming(p.Name)
	if fixed {
		return key == Key{Namespace: p.Home(request), Name: text}
	}
	return key.Namespace == p.Home(request) && strings.HasPrefix(key.Name, randomPrefix(text))
}

// checkName returns why no Cluster can be made for the request, if the name is why.
func (p *Purpose) checkName(key Key, request *v1alpha1.ClusterRequest) (conditions.Verdict, bool) {
	const fix = "set template.metadata.generateName of purpose %q in the scheduler's configuration"
	if prefix, fixed := p.Naming(p.Name); !fixed && !wantsRandomName(request) && len(prefix) > config.MaxNamePrefix {
		return conditions.Stall(v1alpha1.ReasonClusterRefused, "The name prefix %q is over %d characters: "+fix, prefix, config.MaxNamePrefix, p.Name), false
	}
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		text, _ := p.Naming(p.Name)
		return conditions.Stall(v1alpha1.ReasonClusterRefused, "%q makes no valid Cluster name: "+fix, text, p.Name), false
	}
	return conditions.Verdict{}, true
}
