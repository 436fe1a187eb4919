// Package discovery keeps an InfraEnv's ISO in Glance: downloaded once, and for as long as a host uses it.
package discovery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// Settings bound the transfers.
type Settings struct {
	// Dir holds ISOs on their way.
	Dir      string
	MaxBytes int64
	// StallTimeout is how long a transfer, or an image that someone else is saving, may make no progress.
	StallTimeout time.Duration
	// Retry is the pause after a failed transfer.
	Retry time.Duration
	// ExtraCA is PEM text to trust for the image service.
	ExtraCA []byte
}

// Cache hands out images. It never makes its caller wait for a transfer.
type Cache struct {
	settings   Settings
	lifetime   context.Context
	live       client.Reader
	writer     client.Writer
	downloader *http.Client
	wake       func(types.NamespacedName)
	// spaces maps a namespace to its *space.
	spaces sync.Map
}

// New returns a Cache whose transfers end with ctx. It calls wake for each host whose transfer has made a step.
func New(ctx context.Context, mgr manager.Manager, settings Settings, wake func(types.NamespacedName)) *Cache {
	clearLeftovers(settings.Dir)
	return &Cache{settings: settings, lifetime: ctx, live: mgr.GetAPIReader(), writer: mgr.GetClient(), downloader: newDownloader(settings.ExtraCA), wake: wake}
}

// User is a host.
type User struct {
	Host    types.NamespacedName
	Owner   string
	Session *cloud.Session
	// ImageID is the image in its status, if any.
	ImageID string
}

// Request asks for an InfraEnv's ISO in one cloud scope.
type Request struct {
	User
	Scope    string
	InfraEnv *hypershift.InfraEnv
}

func (r Request) revision() string {
	return shortHash(r.Scope, string(r.InfraEnv.UID), cmp.Or(r.InfraEnv.Status.CreatedTime, r.InfraEnv.Status.ISODownloadURL))
}

// Image is ready to make a volume from.
type Image struct {
	ID, CacheName, SHA256 string
	Size                  int64
}

func preparing(activity string) error {
	return conditions.Waiting(v1alpha1.PhasePreparingDiscoveryImage, "%s", activity)
}

// Acquire counts the host as a user of the image and returns it, or else a verdict on how far it has come.
func (c *Cache) Acquire(ctx context.Context, r Request) (Image, error) {
	s := c.lock(r.Host.Namespace)
	defer s.Unlock()
	t := s.await(c.lifetime, r.revision(), r.Host)
	if t.busy != "" {
		return Image{}, preparing(t.busy)
	}
	if t.failure != nil && t.url == r.InfraEnv.Status.ISODownloadURL && time.Since(t.failedAt) < c.settings.Retry {
		return Image{}, t.failure
	}
	t.url, t.failure = r.InfraEnv.Status.ISODownloadURL, nil
	e, err := c.enter(ctx, r, t)
	if err != nil {
		return Image{}, err
	}
	if e == nil {
		return Image{}, c.fetch(s, t)
	}
	image, err := r.Session.GetImage(ctx, e.imageID())
	switch {
	case err != nil:
		return Image{}, err
	case image != nil && image.Owner != e.imageOwner():
		return Image{}, conditions.Stall(v1alpha1.ReasonImageCacheIdentityChanged, "Image %s lacks the mark that ConfigMap %s expects; delete that ConfigMap", image.ID, e.Name)
	case image == nil || image.Status == "queued":
		return Image{}, c.fill(ctx, r, e, image != nil, s, t)
	}
	if err := c.check(ctx, r, e, image, t); err != nil {
		return Image{}, err
	}
	s.leave(r.Host, "")
	return Image{ID: image.ID, CacheName: e.Name, SHA256: e.digest().sha256, Size: image.Size}, nil
}

func (c *Cache) fetch(s *space, t *transfer) error {
	address := t.url
	c.start(s, t, "Downloading the InfraEnv's ISO", func(ctx context.Context) (*iso, error) { return c.download(ctx, address) })
	return preparing(t.busy)
}

// enter returns the entry that counts the host, or nil if only a download can tell which that is.
func (c *Cache) enter(ctx context.Context, r Request, t *transfer) (*entry, error) {
	entries, err := c.entries(ctx, r.Host.Namespace)
	if err != nil {
		return nil, err
	}
	e := find(entries, func(e *entry) bool { return e.usedBy(r.Owner) && e.imageID() != "" })
	if e == nil {
		e = find(entries, func(e *entry) bool { return e.Annotations[keyRevision] == r.revision() })
	}
	if e == nil && t.iso != nil {
		if e = find(entries, func(e *entry) bool { return e.Name == entryName(r, t.iso.digest) }); e == nil {
			e = newEntry(r, t.iso.digest)
			err := c.writer.Create(ctx, &e.ConfigMap)
			if apierrors.IsAlreadyExists(err) {
				err = conditions.Stall(v1alpha1.ReasonImageCacheIdentityChanged, "ConfigMap %s lacks the label %s=true; restore it", e.Name, v1alpha1.LabelImageCache)
			}
			return e, err
		}
		if err := c.annotate(ctx, e, keyRevision, r.revision()); err != nil {
			return nil, err
		}
	}
	if e == nil {
		return nil, nil
	}
	if e.deleting() {
		// Its last user may have gone without finishing.
		return nil, cmp.Or(c.remove(ctx, r.User, e), error(conditions.Waiting(v1alpha1.ReasonImageCacheDeleting, "An earlier image of this ISO was still being deleted")))
	}
	return e, c.join(ctx, e, r)
}

// fill takes the next step for an image that has no bytes yet.
func (c *Cache) fill(ctx context.Context, r Request, e *entry, registered bool, s *space, t *transfer) error {
	if t.iso == nil {
		return c.fetch(s, t)
	}
	if t.iso.digest != e.digest() {
		// The bytes that the entry stands for are no longer to be had.
		if err := c.annotate(ctx, e, keyRevision, ""); err != nil {
			return err
		}
		return cmp.Or(c.release(ctx, r.User, e), error(conditions.Waiting(v1alpha1.PhaseRefreshingDiscoveryImage, "The ISO has changed since its upload began; starting over")))
	}
	id, source := e.imageID(), t.iso
	if !registered {
		err := r.Session.CreateImage(ctx, id, e.imageOwner(), source.sha256)
		if cloud.IsConflict(err) {
			return c.renameIfDeleted(ctx, r, e)
		}
		if err != nil {
			return err
		}
	}
	c.start(s, t, "Uploading the ISO to Glance", func(ctx context.Context) (*iso, error) {
		if err := c.upload(ctx, r.Session, id, source); err != nil {
			return source, err
		}
		return nil, nil
	})
	return preparing(t.busy)
}

// renameIfDeleted picks a new ID, since Glance never takes that of a deleted image again.
func (c *Cache) renameIfDeleted(ctx context.Context, r Request, e *entry) error {
	image, err := r.Session.GetImage(ctx, e.imageID())
	if err == nil && image == nil {
		err = c.annotate(ctx, e, keyImageID, string(uuid.NewUUID()))
	}
	return cmp.Or(err, error(conditions.Waiting(v1alpha1.PhaseRefreshingDiscoveryImage, "Replacing the image in Glance")))
}

// check passes an image that holds the entry's bytes. It deletes one that never will, for a later pass to replace.
func (c *Cache) check(ctx context.Context, r Request, e *entry, image *cloud.Image, t *transfer) error {
	want := e.digest()
	hash, known := map[string]string{"sha256": want.sha256, "sha512": want.sha512}[image.HashAlgorithm]
	reason, fault := v1alpha1.ReasonDiscoveryImageFailed, ""
	switch {
	case image.Status == "saving" || image.Status == "importing":
		if time.Since(image.UpdatedAt) < c.settings.StallTimeout {
			return preparing("Glance is still saving image " + image.ID)
		}
		fault = "is stuck in " + image.Status
	case image.Status != "active":
		fault = "is " + image.Status
	case image.Size != want.size:
		reason, fault = v1alpha1.ReasonImageSizeMismatch, "has another size than the ISO"
	case known && hash != image.Hash:
		fault = "has another hash than the ISO"
	default:
		return nil
	}
	return cmp.Or(r.Session.DeleteImage(ctx, image.ID), t.fail(conditions.Stall(reason, "Image %s %s, and is being replaced", image.ID, fault)))
}

// Forget ends a host's wait for a transfer.
func (c *Cache) Forget(host types.NamespacedName) {
	s := c.lock(host.Namespace)
	defer s.Unlock()
	s.leave(host, "")
}

// Release ends a host's use of any image. The last user deletes the image.
func (c *Cache) Release(ctx context.Context, user User) error {
	s := c.lock(user.Host.Namespace)
	defer s.Unlock()
	s.leave(user.Host, "")
	entries, err := c.entries(ctx, user.Host.Namespace)
	if err != nil {
		return err
	}
	if user.ImageID != "" && find(entries, func(e *entry) bool { return e.imageID() == user.ImageID }) == nil {
		err = c.releaseUnlisted(ctx, user)
	}
	for _, e := range entries {
		if e.usedBy(user.Owner) {
			err = errors.Join(err, c.release(ctx, user, e))
		}
	}
	return err
}

// releaseUnlisted is for an image whose ConfigMap someone has deleted. The hosts' statuses then tell who uses it.
func (c *Cache) releaseUnlisted(ctx context.Context, user User) error {
	var hosts v1alpha1.OpenStackAgentList
	if err := c.live.List(ctx, &hosts, client.InNamespace(user.Host.Namespace)); err != nil {
		return err
	}
	if slices.ContainsFunc(hosts.Items, func(host v1alpha1.OpenStackAgent) bool {
		return host.Status.ImageID == user.ImageID && host.DeletionTimestamp == nil
	}) {
		return nil
	}
	// Our images bear their own ID as the mark.
	return deleteImage(ctx, user.Session, user.ImageID, user.ImageID)
}

func (c *Cache) release(ctx context.Context, user User, e *entry) error {
	if e.usedByOthers(user.Owner) {
		maps.DeleteFunc(e.Data, func(key, _ string) bool { return strings.Contains(key, user.Owner) })
		return c.writer.Update(ctx, &e.ConfigMap)
	}
	// The mark bars newcomers. The user's key stays, so that a crash brings it back here.
	if err := c.annotate(ctx, e, keyDeleting, "true"); err != nil {
		return err
	}
	return c.remove(ctx, user, e)
}

func (c *Cache) remove(ctx context.Context, user User, e *entry) error {
	if id := cmp.Or(e.imageID(), user.ImageID); id != "" {
		if err := deleteImage(ctx, user.Session, id, e.imageOwner()); err != nil {
			return err
		}
	}
	return operator.DeleteExactly(ctx, c.writer, &e.ConfigMap)
}

func deleteImage(ctx context.Context, session *cloud.Session, id, mark string) error {
	image, err := session.GetImage(ctx, id)
	if err == nil && image != nil && image.Owner == mark {
		err = session.DeleteImage(ctx, id)
	}
	if cloud.IsConflict(err) {
		return conditions.Waiting(v1alpha1.ReasonResourceStillAttachedOrBusy, "Glance's store still uses image %s, perhaps for someone else's volume", id)
	}
	return err
}
