package discovery

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
)

const (
	// keyRevision is the InfraEnv revision that last gave the entry's ISO.
	keyRevision = "quintet.dev/iso-revision"
	keyImageID  = "quintet.dev/image-id"
	keySHA256   = "quintet.dev/iso-sha256"
	keySHA512   = "quintet.dev/iso-sha512"
	keySize     = "quintet.dev/iso-size"
	keyDeleting = "quintet.dev/deleting"
)

// entry is the ConfigMap that stands for one Glance image. It has a key for each host that uses the image.
// Nothing in it depends on its UID, which a restore changes.
type entry struct{ corev1.ConfigMap }

func shortHash(parts ...string) string {
	return fmt.Sprintf("%.24x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func entryName(r Request, d digest) string {
	return "os-image-" + shortHash(r.Scope, string(r.InfraEnv.UID), d.sha256)
}

func newEntry(r Request, d digest) *entry {
	return &entry{corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.Host.Namespace, Name: entryName(r, d), Labels: map[string]string{v1alpha1.LabelImageCache: "true"},
			Annotations: map[string]string{
				keyRevision: r.revision(), keyImageID: string(uuid.NewUUID()),
				keySHA256: d.sha256, keySHA512: d.sha512, keySize: strconv.FormatInt(d.size, 10),
			},
		},
		Data: map[string]string{r.Owner: r.Host.Name},
	}}
}

func (e *entry) imageID() string { return e.Annotations[keyImageID] }

// imageOwner is the mark on the image. The operator that this one replaces used the ConfigMap's UID.
func (e *entry) imageOwner() string { return cmp.Or(e.imageID(), string(e.UID)) }

func (e *entry) deleting() bool { return e.Annotations[keyDeleting] != "" }

func (e *entry) digest() digest {
	size, _ := strconv.ParseInt(e.Annotations[keySize], 10, 64)
	return digest{e.Annotations[keySHA256], e.Annotations[keySHA512], size}
}

func (e *entry) usedBy(owner string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(e.Data)), func(key string) bool { return strings.Contains(key, owner) })
}

var userKey = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func (e *entry) usedByOthers(owner string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(e.Data)), func(key string) bool { return userKey.MatchString(key) && !strings.Contains(key, owner) })
}

func (c *Cache) entries(ctx context.Context, namespace string) ([]*entry, error) {
	var list corev1.ConfigMapList
	if err := c.live.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.LabelImageCache: "true"}); err != nil {
		return nil, err
	}
	entries := make([]*entry, len(list.Items))
	for i, item := range list.Items {
		entries[i] = &entry{item}
	}
	return entries, nil
}

func (c *Cache) annotate(ctx context.Context, e *entry, key, value string) error {
	if e.Annotations[key] == value {
		return nil
	}
	metav1.SetMetaDataAnnotation(&e.ObjectMeta, key, value)
	return c.writer.Update(ctx, &e.ConfigMap)
}

func (c *Cache) join(ctx context.Context, e *entry, r Request) error {
	if e.usedBy(r.Owner) {
		return nil
	}
	if e.Data == nil {
		e.Data = map[string]string{}
	}
	e.Data[r.Owner] = r.Host.Name
	return c.writer.Update(ctx, &e.ConfigMap)
}

func find(entries []*entry, match func(*entry) bool) *entry {
	if i := slices.IndexFunc(entries, match); i >= 0 {
		return entries[i]
	}
	return nil
}
