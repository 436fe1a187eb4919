// Package hypershifttest stands in for HyperShift, its Agent provider and a booted host, in envtests
// and on kind. It has no controller: a test takes each of their steps itself.
package hypershifttest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"quintet.dev/shared/manifest"
)

// CRDs returns the files to install: the real CRDs if QUINTET_COMPAT_DIR is set, else the
// stand-ins in the checkout at root. QUINTET_NEWEST_PROVIDER picks the newest AgentMachine CRD.
func CRDs(root string) (files []string) {
	compat := os.Getenv("QUINTET_COMPAT_DIR")
	if compat == "" {
		return []string{filepath.Join(root, "shared", "hypershifttest", "crds.yaml")}
	}
	for _, name := range []string{"agentmachines", "agents", "hostedclusters", "infraenvs", "machines", "nodepools"} {
		files = append(files, filepath.Join(compat, "openstack", "crds", name+".yaml"))
	}
	return files
}

// Cluster is the HostedCluster "guest" with the NodePool "workers" and the InfraEnv "discovery".
type Cluster struct {
	Client client.Client
	// Namespace holds those and the Agents, and ControlPlane the Machines and AgentMachines.
	Namespace, ControlPlane string
	// ProviderVersion is that of the AgentMachines, if it is not v1beta1.
	ProviderVersion string
}

// Object returns a handle on an object of one of the six kinds.
func (c Cluster) Object(kind, name string) *unstructured.Unstructured {
	apiVersion, namespace := "hypershift.openshift.io/v1beta1", c.Namespace
	switch kind {
	case "Agent", "InfraEnv":
		apiVersion = "agent-install.openshift.io/v1beta1"
	case "AgentMachine":
		apiVersion, namespace = "capi-provider.agent-install.openshift.io/"+cmp.Or(c.ProviderVersion, "v1beta1"), c.ControlPlane
	case "Machine":
		apiVersion, namespace = "cluster.x-k8s.io/v1beta2", c.ControlPlane
	}
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind))
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

// Get reads an object.
func (c Cluster) Get(ctx context.Context, kind, name string) (*unstructured.Unstructured, error) {
	obj := c.Object(kind, name)
	return obj, c.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)
}

// Patch merges YAML text into an object, and into its status if the text has one.
func (c Cluster) Patch(ctx context.Context, kind, name, format string, args ...any) error {
	var parts struct{ Metadata, Spec, Status *struct{} }
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err == nil {
		err = yaml.Unmarshal(text, &parts)
	}
	patch := client.RawPatch("application/merge-patch+json", text)
	if err == nil && (parts.Metadata != nil || parts.Spec != nil) {
		err = c.Client.Patch(ctx, c.Object(kind, name), patch)
	}
	if err == nil && parts.Status != nil {
		err = c.Client.Status().Patch(ctx, c.Object(kind, name), patch)
	}
	return err
}

func (c Cluster) create(ctx context.Context, kind, name, metadata, spec string) (*unstructured.Unstructured, error) {
	handle := c.Object(kind, name)
	objects, err := manifest.Parse(fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nmetadata: {name: %q, %s}\nspec: {%s}", handle.GetAPIVersion(), kind, name, metadata, spec))
	if err != nil {
		return nil, err
	}
	return objects[0], manifest.Create(ctx, c.Client, handle.GetNamespace(), objects...)
}

// Create makes the three objects. The NodePool selects Agents with the label pool=workers.
func (c Cluster) Create(ctx context.Context, isoURL string) error {
	const release = `release: {image: "release.invalid/ocp:4.20"}`
	var services string
	for _, service := range []string{"APIServer", "Ignition", "Konnectivity", "OAuthServer"} {
		services += "{service: " + service + ", servicePublishingStrategy: {type: NodePort, nodePort: {address: guest.invalid}}},"
	}
	_, clusterErr := c.create(ctx, "HostedCluster", "guest", "", fmt.Sprintf(
		"%s, pullSecret: {name: pull}, services: [%s], platform: {type: Agent, agent: {agentNamespace: %q}}", release, services, c.Namespace))
	_, poolErr := c.create(ctx, "NodePool", "workers", "", release+
		", clusterName: guest, management: {upgradeType: InPlace}, platform: {type: Agent, agent: {agentLabelSelector: {matchLabels: {pool: workers}}}}")
	_, envErr := c.create(ctx, "InfraEnv", "discovery", "", "pullSecretRef: {name: pull}")
	return errors.Join(clusterErr, poolErr, envErr, c.Patch(ctx, "InfraEnv", "discovery", "status: {isoDownloadURL: %q, createdTime: %q}", isoURL, now()))
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func condition(conditionType, status, reason string) string {
	return fmt.Sprintf("{type: %s, status: %q, reason: %s, message: %s, lastTransitionTime: %q}", conditionType, status, reason, reason, now())
}

// AddMachine scales the NodePool up by a Machine and an AgentMachine of one name, for which the provider finds no Agent.
func (c Cluster) AddMachine(ctx context.Context, name string) error {
	machine, err := c.create(ctx, "Machine", name, "", fmt.Sprintf(
		"clusterName: guest, bootstrap: {dataSecretName: ignition}, infrastructureRef: {apiGroup: capi-provider.agent-install.openshift.io, kind: AgentMachine, name: %q}", name))
	if err != nil {
		return err
	}
	if _, err = c.create(ctx, "AgentMachine", name, fmt.Sprintf(
		"annotations: {hypershift.openshift.io/nodePool: %s/workers}, ownerReferences: [{apiVersion: %s, kind: Machine, name: %q, uid: %q}]",
		c.Namespace, machine.GetAPIVersion(), name, machine.GetUID()), "agentLabelSelector: {matchLabels: {pool: workers}}"); err != nil {
		return err
	}
	// Ready has the newest provider's reason, which does not show demand.
	return c.Patch(ctx, "AgentMachine", name, "status: {conditions: [%s, %s]}",
		condition("Ready", "False", "IssuesReported"), condition("AgentReserved", "False", "NoSuitableAgents"))
}

// Boot registers an Agent as a VM would: first the object, then its inventory.
func (c Cluster) Boot(ctx context.Context, agent, mac, diskSerial string) error {
	if _, err := c.create(ctx, "Agent", agent, "labels: {infraenvs.agent-install.openshift.io: discovery}", `approved: false, role: ""`); err != nil {
		return err
	}
	return c.Patch(ctx, "Agent", agent, `status: {conditions: [%s, %s], inventory: {
  interfaces: [{macAddress: %q, flags: [], ipV4Addresses: [], ipV6Addresses: []}],
  disks: [{id: /dev/disk/by-path/cd, path: /dev/sr0, driveType: ODD},
    {id: /dev/disk/by-path/os, path: /dev/vda, driveType: HDD, serial: %q, installationEligibility: {eligible: true, notEligibleReasons: []}}]}}`,
		condition("Connected", "True", "AgentIsConnected"), condition("Validated", "True", "ValidationsPassing"), mac, diskSerial)
}

// Approved is a check that an Agent is approved.
func (c Cluster) Approved(ctx context.Context, agent string) error {
	obj, err := c.Get(ctx, "Agent", agent)
	if approved, _, _ := unstructured.NestedBool(obj.Object, "spec", "approved"); err == nil && !approved {
		err = fmt.Errorf("agent %s is not approved", agent)
	}
	return err
}

// Take is Bind, but only if the provider would choose that Agent.
func (c Cluster) Take(ctx context.Context, machine, agent string) error {
	taker, machineErr := c.Get(ctx, "AgentMachine", machine)
	taken, agentErr := c.Get(ctx, "Agent", agent)
	if err := errors.Join(machineErr, agentErr, c.Approved(ctx, agent)); err != nil {
		return err
	}
	selector, _, _ := unstructured.NestedStringMap(taker.Object, "spec", "agentLabelSelector", "matchLabels")
	if !labels.SelectorFromSet(selector).Matches(labels.Set(taken.GetLabels())) {
		return fmt.Errorf("the labels of agent %s do not satisfy %v", agent, selector)
	}
	return c.Bind(ctx, machine, agent)
}

// Bind gives an Agent to an AgentMachine whatever its selector says, and installs it.
func (c Cluster) Bind(ctx context.Context, machine, agent string) error {
	return errors.Join(
		c.Patch(ctx, "Agent", agent, `{metadata: {labels: {agentMachineRef: %q}, annotations: {agentMachineRefNamespace: %q}},
  spec: {clusterDeploymentName: {name: guest, namespace: %[2]q}}, status: {conditions: [%s]}}`, machine, c.ControlPlane, condition("Installed", "True", "InstallationCompleted")),
		c.Patch(ctx, "AgentMachine", machine, `{spec: {providerID: "agent://%s"}, status: {agentRef: {name: %[1]q, namespace: %q}, conditions: [%s]}}`,
			agent, c.Namespace, condition("AgentReserved", "True", "Reserved")))
}

// Release is the provider unbinding an Agent, while its Machine waits at the pre-terminate hook.
func (c Cluster) Release(ctx context.Context, agent string) error {
	return c.Patch(ctx, "Agent", agent, "{metadata: {labels: {agentMachineRef: null}, annotations: {agentMachineRefNamespace: null}}, spec: {clusterDeploymentName: null}}")
}

// RemoveMachine scales the NodePool down in Cluster API's order: the Agent is released, the AgentMachine goes, then the Machine.
func (c Cluster) RemoveMachine(ctx context.Context, name string) error {
	machine, err := c.Get(ctx, "AgentMachine", name)
	if agent, _, _ := unstructured.NestedString(machine.Object, "status", "agentRef", "name"); agent != "" {
		err = c.Release(ctx, agent)
	}
	return errors.Join(err, c.Client.Delete(ctx, machine), c.Client.Delete(ctx, c.Object("Machine", name)))
}
