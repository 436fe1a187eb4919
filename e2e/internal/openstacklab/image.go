// Package openstacklab runs real OpenStack services beside the lab's cluster, for the demo and the e2e suite.
package openstacklab

import (
	"context"
	"strings"

	"quintet.dev/e2e/internal/image"
	"quintet.dev/e2e/internal/lab"
)

const packages = `mariadb-server rabbitmq-server memcached gunicorn qemu-utils catatonit procps netbase tzdata sudo
	python3-memcache python3-pymysql python3-keystone python3-placement
	python3-glance python3-nova python3-neutron python3-cinder glance-common nova-common neutron-common cinder-common`

// The schemas are made during the build, so that a container starts with them.
const dockerfile = `ARG BASE
FROM ${BASE}
COPY files /opt/lab
RUN python3 /opt/lab/bake.py
COPY start.py /opt/lab/
ENTRYPOINT ["catatonit", "--", "python3", "-u", "/opt/lab/start.py"]
`

// BuildImage builds the image with Keystone, Glance, Placement, Nova, Neutron and Cinder.
func BuildImage(ctx context.Context, l *lab.Lab) (string, error) {
	base, err := l.Bases.Debian(ctx, "openstack", strings.Fields(packages)...)
	if err != nil {
		return "", err
	}
	source := func(name string) string { return l.Path("e2e", "internal", "openstacklab", "image", name) }
	return image.Build(ctx, image.Spec{
		Repository: image.LabRegistry + "openstack", Dockerfile: dockerfile, Args: map[string]string{"BASE": base},
		Files: map[string]string{"files": source("files"), "start.py": source("start.py")},
	})
}
