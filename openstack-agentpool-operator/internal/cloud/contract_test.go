package cloud_test

import (
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/uuid"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/openstack-agentpool-operator/internal/cloud/cloudtest"
	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
)

func standInSecret(url string) map[string][]byte {
	return map[string][]byte{
		"auth-url": []byte(url + "/identity"), "allow-insecure-http": []byte("true"), "project-id": []byte("project"),
		"application-credential-id": []byte("project"), "application-credential-secret": []byte(cloudtest.Secret),
	}
}

func open(t *testing.T, secret map[string][]byte, region string) (*cloud.Session, error) {
	credentials, err := cloud.ParseCredentials(secret)
	if err != nil {
		return nil, err
	}
	return new(cloud.Sessions).Open(t.Context(), cloud.Target{Credentials: credentials, Region: region, Timeout: 2 * time.Minute})
}

func reason(err error) string {
	if err == nil {
		return ""
	}
	verdict, _ := conditions.FromError(err)
	return verdict.Reason
}

// TestContract runs against the stand-in. The e2e suite runs it against the lab's OpenStack
// too, by putting a Secret's data in QUINTET_OPENSTACK_SECRET, which keeps the stand-in honest.
func TestContract(t *testing.T) {
	standIn := httptest.NewServer(cloudtest.New())
	defer standIn.Close()
	ctx, secret, region := t.Context(), standInSecret(standIn.URL), "RegionOne"
	if text := os.Getenv("QUINTET_OPENSTACK_SECRET"); text != "" {
		require.NoError(t, json.Unmarshal([]byte(text), &secret))
		region = "lab"
	}
	s, err := open(t, secret, region)
	require.NoError(t, err)
	owner, placement := string(uuid.NewUUID()), v1alpha1.OpenStackPlacementSpec{NetworkName: "workers", FlavorName: "worker"}
	reach := func(kind cloud.Kind, id, status string) (found *cloud.Resource) {
		await.Within(t, 5*time.Minute, string(kind), func() (err error) {
			if found, err = s.Get(ctx, kind, id); found == nil && err == nil {
				return await.Equal(status, "gone")
			} else if err != nil {
				return err
			}
			return await.Equal(status, found.Status)
		})
		return found
	}
	must := func(r cloud.Resource, err error) string {
		t.Helper()
		require.NoError(t, err)
		return r.ID
	}

	const content = "not a real ISO"
	require.NoError(t, s.CreateImage(ctx, owner, owner, "digest"))
	assert.True(t, cloud.IsConflict(s.CreateImage(ctx, owner, owner, "digest")))
	// Glance checks the volume descriptor of an ISO 9660 file.
	iso := strings.Repeat("\x00", 32768) + "\x01CD001\x01" + content + strings.Repeat("\x00", 32768)
	require.NoError(t, s.UploadImage(ctx, owner, strings.NewReader(iso)))
	image, err := s.GetImage(ctx, owner)
	require.NoError(t, err)
	assert.Equal(t, []string{"active", owner, fmt.Sprintf("%x", sha512.Sum512([]byte(iso)))}, []string{image.Status, image.Owner, image.Hash})

	network, err := s.ResolveNetwork(ctx, placement)
	require.NoError(t, err)
	spec := cloud.ServerSpec{OSBus: "virtio", DiscoveryBus: "ide"}
	spec.FlavorID, err = s.ResolveFlavor(ctx, placement)
	require.NoError(t, err)
	spec.PortID = must(s.CreatePort(ctx, owner, network, "", placement))
	spec.OSVolumeID = must(s.CreateVolume(ctx, cloud.OSVolume, owner, cloud.VolumeSpec{GiB: 1}))
	spec.DiscoveryVolumeID = must(s.CreateVolume(ctx, cloud.DiscoveryVolume, owner, cloud.VolumeSpec{GiB: 1, ImageID: owner}))
	assert.False(t, reach(cloud.OSVolume, spec.OSVolumeID, "available").Bootable)
	assert.True(t, reach(cloud.DiscoveryVolume, spec.DiscoveryVolumeID, "available").Bootable)
	_, err = s.CreateServer(ctx, owner, spec)
	assert.True(t, cloud.Refused(err), "a blank volume is not bootable: %v", err)
	require.NoError(t, s.SetBootable(ctx, spec.OSVolumeID))
	id := must(s.CreateServer(ctx, owner, spec))
	assert.ElementsMatch(t, []string{spec.OSVolumeID, spec.DiscoveryVolumeID}, reach(cloud.Server, id, "ACTIVE").Volumes)
	for _, kind := range cloud.Kinds {
		found, err := s.Find(ctx, kind, owner)
		require.NoError(t, err)
		require.Len(t, found, 1)
		assert.Equal(t, owner, found[0].Owner)
		assert.True(t, found[0].HasAddress || assert.Equal(t, []string{id}, found[0].AttachedTo))
	}
	assert.True(t, cloud.Refused(s.Delete(ctx, cloud.OSVolume, spec.OSVolumeID)), "a volume in use cannot go")

	require.NoError(t, s.Delete(ctx, cloud.Server, id))
	reach(cloud.Server, id, "gone")
	for _, volume := range []string{spec.OSVolumeID, spec.DiscoveryVolumeID} {
		reach(cloud.OSVolume, volume, "available")
		reservations, err := s.Reservations(ctx, volume)
		require.NoError(t, err)
		assert.Empty(t, reservations)
		require.NoError(t, s.Delete(ctx, cloud.OSVolume, volume))
		reach(cloud.OSVolume, volume, "gone")
	}
	require.NoError(t, s.Delete(ctx, cloud.Port, spec.PortID))
	reach(cloud.Port, spec.PortID, "gone")
	require.NoError(t, s.DeleteImage(ctx, owner))
	image, err = s.GetImage(ctx, owner)
	require.NoError(t, err)
	assert.Nil(t, image)
	assert.True(t, cloud.IsConflict(s.CreateImage(ctx, owner, owner, "digest")), "a deleted image's ID stays taken")

	secret["application-credential-secret"] = []byte("wrong")
	_, err = open(t, secret, region)
	assert.Equal(t, v1alpha1.ReasonCredentialsUnavailable, reason(err))
}
