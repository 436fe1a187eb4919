package slurmlab

import (
	"context"
	_ "embed"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

// The directory's one user, who is in no image's /etc/passwd.
const (
	DirectoryUser     = "testuser"
	DirectoryPassword = "directory-password"
)

// Workstation names the pod from which a user runs ssh and curl.
const Workstation = "workstation"

//go:embed site.yaml
var siteManifests string

// StartSite runs what a site has around its cluster, in the cluster's namespace: the Service and
// the Secret "mariadb", the Service "ldap" with the ConfigMap "ldap-ca", and the Workstation.
func (c Cluster) StartSite(ctx context.Context) error {
	ref, err := c.Lab.Bases.Debian(ctx, "slurm-site", "curl", "mariadb-server", "openssh-client", "slapd", "sshpass")
	if err != nil {
		return err
	}
	if err := c.Lab.Load(ctx, ref); err != nil {
		return err
	}
	chain, key, err := cert.GenerateSelfSignedCertKey("ldap", nil, nil)
	if err != nil {
		return err
	}
	if err := c.Lab.Client.Create(ctx, &corev1.Secret{ObjectMeta: c.Meta("ldap-tls"), Data: map[string][]byte{"tls.crt": chain, "tls.key": key}}); err != nil {
		return err
	}
	if err := c.Lab.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: c.Meta("ldap-ca"), Data: map[string]string{"ca.crt": string(chain)}}); err != nil {
		return err
	}
	return c.Lab.Apply(ctx, c.Namespace, strings.NewReplacer("SITE_IMAGE", ref, "THE_USER", DirectoryUser, "THE_PASSWORD", DirectoryPassword).Replace(siteManifests))
}

// SSH runs a shell command on a host as the directory's user, who types a password.
func (c Cluster) SSH(ctx context.Context, host, script string) (string, error) {
	return c.Exec(ctx, Workstation, "sshpass", "-p", DirectoryPassword,
		"ssh", "-o", "StrictHostKeyChecking=accept-new", "-o", "ConnectTimeout=30", DirectoryUser+"@"+host, script)
}
