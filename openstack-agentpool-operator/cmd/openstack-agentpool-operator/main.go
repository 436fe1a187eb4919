// Command openstack-agentpool-operator makes OpenStack VMs for HyperShift's Agent NodePools.
package main

import (
	"quintet.dev/openstack-agentpool-operator/internal/app"
	"quintet.dev/shared/operator"
)

func main() {
	operator.Main(app.DefaultConfig().Definition())
}
