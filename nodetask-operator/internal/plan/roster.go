package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/remote"
	"quintet.dev/shared/conditions"
)

// Machine is one entry of a task.
type Machine struct {
	Name, Address string
}

// Names maps Node names to addresses.
type Names = map[string]v1beta1.Address

func invalid(format string, args ...any) error {
	return conditions.Stall(conditions.ReasonInvalidSpec, format, args...)
}

// IsReinstall reports whether a task is of the form that wipes its machines.
func IsReinstall(task *v1beta1.NodeTask) bool { return len(task.Spec.TargetMachines) == 0 }

// StoredNames returns a task's names from wherever they have survived, or none if they are yet to be chosen.
func StoredNames(task *v1beta1.NodeTask) Names {
	if len(task.Spec.NodeNamesOverride) > 0 {
		return task.Spec.NodeNamesOverride
	}
	names := Names{}
	if json.Unmarshal([]byte(task.Annotations[v1beta1.AnnotationNodeNames]), &names) == nil && len(names) > 0 {
		return names
	}
	names = Names{}
	for _, machine := range task.Status.Machines {
		names[machine.Name] = v1beta1.Address(machine.Address)
	}
	return names
}

// ChooseNames gives each target a name that is not taken.
func ChooseNames(spec v1beta1.NodeTaskSpec, suffix func() string, taken func(name string) bool) Names {
	names := Names{}
	for _, address := range slices.Compact(slices.Sorted(slices.Values(spec.TargetMachines))) {
		name := spec.NodeNamePrefix + "-" + suffix()
		for names[name] != "" || taken(name) {
			name = spec.NodeNamePrefix + "-" + suffix()
		}
		names[name] = v1beta1.Address(address)
	}
	return names
}

// Roster lists the machines in the order of their addresses.
func Roster(names Names) []Machine {
	machines := make([]Machine, 0, len(names))
	for name, address := range names {
		machines = append(machines, Machine{name, string(address)})
	}
	slices.SortFunc(machines, func(a, b Machine) int {
		first, _ := netip.ParseAddr(a.Address)
		second, _ := netip.ParseAddr(b.Address)
		return cmp.Or(first.Compare(second), cmp.Compare(a.Name, b.Name))
	})
	return machines
}

// Logins returns a task's own login, and then those for some of its machines.
func Logins(spec v1beta1.NodeTaskSpec) []v1beta1.Login {
	return append([]v1beta1.Login{{SSHCredential: spec.SSHCredential, SSHUser: spec.SSHUser}}, spec.Logins...)
}

// Access is what a spec says of single machines, by address.
type Access struct {
	Pins map[string][]exchange.HostKey
	// LoginOf has indexes into Logins.
	LoginOf map[string]int
}

// Validate makes the checks that CEL cannot afford.
func Validate(spec v1beta1.NodeTaskSpec, machines []Machine) (Access, error) {
	nameOf := map[string]string{}
	for _, machine := range machines {
		if address, err := netip.ParseAddr(machine.Address); err != nil || !address.Is4() {
			return Access{}, invalid("%q is no IPv4 address in its plain form: make a new NodeTask", machine.Address)
		}
		if len(validation.IsDNS1123Subdomain(machine.Name))+len(validation.IsValidLabelValue(machine.Name)) > 0 {
			return Access{}, invalid("%q is no Node name of at most 63 characters: make a new NodeTask", machine.Name)
		}
		if other := nameOf[machine.Address]; other != "" {
			return Access{}, invalid("nodeNamesOverride gives %s two names, %s and %s: make a new NodeTask with one", machine.Address, other, machine.Name)
		}
		nameOf[machine.Address] = machine.Name
	}
	targets := slices.Compact(slices.Sorted(slices.Values(spec.TargetMachines)))
	if len(targets) > 0 && !slices.Equal(targets, slices.Sorted(maps.Keys(nameOf))) {
		return Access{}, invalid("targetMachines and nodeNamesOverride list different addresses: make a new NodeTask with only one of them")
	}
	if err := validateOptions(spec); err != nil {
		return Access{}, err
	}
	return readAccess(spec, nameOf)
}

func readAccess(spec v1beta1.NodeTaskSpec, nameOf map[string]string) (Access, error) {
	access := Access{Pins: map[string][]exchange.HostKey{}, LoginOf: map[string]int{}}
	for i, login := range Logins(spec) {
		for _, machine := range login.Machines {
			address := string(machine)
			if other := access.LoginOf[address]; nameOf[address] == "" || (other != 0 && other != i) {
				return Access{}, invalid("Correct logins[%d]: %s must be a machine of the task, and in only one login", i-1, address)
			}
			access.LoginOf[address] = i
		}
	}
	for _, address := range slices.Sorted(maps.Keys(spec.HostKeys)) {
		keys, err := remote.ParseHostKeys(string(spec.HostKeys[address]))
		if nameOf[address] == "" {
			err = errors.New("the task has no such address")
		}
		if err != nil {
			return Access{}, invalid("Correct hostKeys[%q]: %v", address, err)
		}
		access.Pins[address] = keys
	}
	return access, nil
}

func validateOptions(spec v1beta1.NodeTaskSpec) error {
	keys := slices.Sorted(maps.Keys(spec.NodeLabels))
	if slices.Contains(keys, v1beta1.LabelRun) {
		return invalid("nodeLabels may not set %s, which holds the run id: make a new NodeTask", v1beta1.LabelRun)
	}
	for _, taint := range spec.NodeTaints {
		keys = append(keys, taint.Key)
	}
	for _, key := range keys {
		if faults := validation.IsQualifiedName(key); len(faults) > 0 {
			return invalid("%q is no key for a label or taint, so make a new NodeTask: %s", key, strings.Join(faults, "; "))
		}
	}
	if spec.APIServerEndpoint != "" {
		_, port, _ := net.SplitHostPort(spec.APIServerEndpoint)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return invalid("apiServerEndpoint %q must end in a port from 1 to 65535", spec.APIServerEndpoint)
		}
	}
	return nil
}
