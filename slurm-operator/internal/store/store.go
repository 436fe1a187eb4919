// Package store reads the objects that Slurm's custom resources refer to, and keeps
// the objects that they own as they should be.
package store

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/shared/reference"
)

// Reasons for a reference that cannot be followed.
const (
	ReasonMissing             = "MissingReference"
	ReasonReferenceNotAllowed = "ReferenceNotAllowed"
)

// rememberedObjects bounds the Secrets and ConfigMaps whose data is held in memory.
const rememberedObjects = 1024

// Store is a client for what reconcilers read and own.
type Store struct {
	// Client reads from the filtered caches, and Live from the API server.
	Client client.Client
	Live   client.Reader

	runtime    *operator.Runtime
	remembered *lru.Cache
}

// New returns a Store for a manager.
func New(rt *operator.Runtime) *Store {
	return &Store{Client: rt.GetClient(), Live: rt.GetAPIReader(), runtime: rt, remembered: lru.New(rememberedObjects)}
}

// Get reads an object. Caches are filtered and may lag, so a miss is confirmed with the API server.
// Of Secrets and ConfigMaps the cache holds only the metadata, and the data of those asked for is
// remembered until their version changes.
func (s *Store) Get(ctx context.Context, key types.NamespacedName, obj client.Object) error {
	switch obj.(type) {
	case *corev1.Secret, *corev1.ConfigMap:
		return s.getRemembered(ctx, key, obj)
	}
	err := s.Client.Get(ctx, key, obj)
	if apierrors.IsNotFound(err) {
		return s.Live.Get(ctx, key, obj)
	}
	return err
}

func (s *Store) getRemembered(ctx context.Context, key types.NamespacedName, obj client.Object) error {
	identity := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kindOf(obj)}}
	if err := s.Client.Get(ctx, key, identity); err == nil {
		if known, ok := s.remembered.Get(identity.UID); ok && known.(client.Object).GetResourceVersion() == identity.ResourceVersion {
			assign(obj, known.(client.Object).DeepCopyObject().(client.Object))
			return nil
		}
	}
	if err := s.Live.Get(ctx, key, obj); err != nil {
		return err
	}
	s.remembered.Add(obj.GetUID(), obj.DeepCopyObject())
	return nil
}

// Follow reads the target of a reference made from a namespace. A target that is missing,
// or closed to that namespace, is a verdict that says what to do.
func (s *Store) Follow(ctx context.Context, from string, ref reference.ObjectReference, target client.Object) error {
	key, kind := ref.From(from), kindOf(target)
	if ref.Name == "" {
		return conditions.Stall(conditions.ReasonInvalidSpec, "A reference to a %s has no name", kind)
	}
	if !s.runtime.Serves(key.Namespace) {
		return conditions.Stall(ReasonReferenceNotAllowed, "%s %s is outside the operator's --watch-namespaces", kind, key)
	}
	err := s.Get(ctx, key, target)
	if apierrors.IsNotFound(err) {
		return conditions.Waiting(ReasonMissing, "%s %s does not exist: create it", kind, key)
	}
	if err != nil {
		return fmt.Errorf("reading %s %s: %w", kind, key, err)
	}
	if err := reference.Check(from, kind, target); err != nil {
		return conditions.Stall(ReasonReferenceNotAllowed, "%v", err)
	}
	return nil
}

// SecretValue reads one key of a Secret in the referrer's own namespace.
func (s *Store) SecretValue(ctx context.Context, namespace string, selector corev1.SecretKeySelector) ([]byte, error) {
	return s.SecretValueIn(ctx, namespace, reference.ObjectReference{Name: selector.Name}, selector.Key)
}

// SecretValueIn reads one key of a Secret in any namespace that is open to the referrer.
func (s *Store) SecretValueIn(ctx context.Context, from string, ref reference.ObjectReference, key string) ([]byte, error) {
	var secret corev1.Secret
	if err := s.Follow(ctx, from, ref, &secret); err != nil {
		return nil, err
	}
	if len(secret.Data[key]) == 0 {
		return nil, conditions.Waiting(ReasonMissing, "Secret %s has no value for the key %q: add one", ref.From(from), key)
	}
	return secret.Data[key], nil
}

// ConfigMapValue reads one key of a ConfigMap in the referrer's own namespace.
func (s *Store) ConfigMapValue(ctx context.Context, namespace string, selector corev1.ConfigMapKeySelector) (string, error) {
	var configMap corev1.ConfigMap
	if err := s.Follow(ctx, namespace, reference.ObjectReference{Name: selector.Name}, &configMap); err != nil {
		return "", err
	}
	value := configMap.Data[selector.Key] + string(configMap.BinaryData[selector.Key])
	if value == "" {
		return "", conditions.Waiting(ReasonMissing, "ConfigMap %s/%s has no value for the key %q: add one", namespace, selector.Name, selector.Key)
	}
	return value, nil
}

func kindOf(obj client.Object) string { return reflect.TypeOf(obj).Elem().Name() }

func emptyLike(obj client.Object) client.Object {
	return reflect.New(reflect.TypeOf(obj).Elem()).Interface().(client.Object)
}

func assign(to, from client.Object) { reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from).Elem()) }
