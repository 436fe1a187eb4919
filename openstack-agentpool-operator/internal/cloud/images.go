package cloud

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/imagedata"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
)

// Image is a Glance image.
type Image struct {
	ID, Status    string
	Size          int64
	Owner         string    `json:"agent_forge_owner"`
	ProjectID     string    `json:"owner"`
	HashAlgorithm string    `json:"os_hash_algo"`
	Hash          string    `json:"os_hash_value"`
	UpdatedAt     time.Time `json:"updated_at"`
}

// GetImage returns nil only if Glance says that the image does not exist.
func (s *Session) GetImage(ctx context.Context, id string) (*Image, error) {
	var image Image
	err := s.call(ctx, glance, "reading image "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		err := images.Get(ctx, c, url.PathEscape(id)).ExtractInto(&image)
		if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if image.ID != id {
		// Glance's 404 looks like any proxy's, so a list has to confirm it.
		listed, err := list[Image](ctx, s, glance, "images", "images", url.Values{"id": {id}})
		if err != nil || len(listed) == 0 || listed[0].ID != id {
			return nil, err
		}
		image = listed[0]
	}
	image.Owner = s.ownerIn(image.ProjectID, image.Owner)
	return &image, nil
}

// CreateImage registers an empty image. The ID is the caller's, so that a repeat is a conflict and never a twin.
func (s *Session) CreateImage(ctx context.Context, id, owner, sha256 string) error {
	return s.call(ctx, glance, "creating image "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		return images.Create(ctx, c, images.CreateOpts{
			ID: id, Name: namePrefix + id + "-discovery", DiskFormat: "iso", ContainerFormat: "bare", Visibility: new(images.ImageVisibilityPrivate),
			Properties: map[string]string{ownerKey: owner, "agent_forge_sha256": sha256},
		}).Err
	})
}

// UploadImage streams an image's bytes. Only ctx bounds it, since an ISO takes longer than any other call.
func (s *Session) UploadImage(ctx context.Context, id string, data io.ReadSeeker) error {
	return s.callUnbounded(ctx, glance, "uploading image "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		return imagedata.Upload(ctx, c, id, data).Err
	})
}

// DeleteImage deletes an image that GetImage has just returned.
func (s *Session) DeleteImage(ctx context.Context, id string) error {
	return s.call(ctx, glance, "deleting image "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		return images.Delete(ctx, c, id).Err
	})
}
