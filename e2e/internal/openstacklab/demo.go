package openstacklab

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/await"
)

// Demo scales a NodePool up to three and removes the middle Machine.
func Demo(ctx context.Context, l *lab.Lab) error {
	if os.Getenv("OPENSTACK") != "1" {
		fmt.Println("Left out, since it runs a whole OpenStack (about 2.5 GiB of memory). `make demo OPENSTACK=1` includes it.")
		return nil
	}
	cloud, err := Install(ctx, l)
	if err != nil {
		return err
	}
	site, err := cloud.NewSite(ctx, fmt.Sprintf("openstack-demo-%d", time.Now().Unix()), "")
	if err != nil {
		return err
	}
	log.Print("Scaling a NodePool to three. OpenStack is real; HyperShift and the booted hosts are stand-ins")
	machines := []string{"worker-a", "worker-b", "worker-c"}
	for _, machine := range machines {
		if err := site.AddMachine(ctx, machine); err != nil {
			return err
		}
	}
	hosts := map[string]*v1alpha1.OpenStackAgent{}
	for _, machine := range machines {
		if hosts[machine], err = site.BootHost(ctx, machine); err != nil {
			return err
		}
		if err := site.Take(ctx, machine, hosts[machine].Status.ServerID); err != nil {
			return err
		}
	}
	if err := site.show(ctx); err != nil {
		return err
	}
	log.Print("Removing the Machine worker-b")
	if err := site.RemoveMachine(ctx, "worker-b"); err != nil {
		return err
	}
	if err := site.AwaitGone(ctx, hosts["worker-b"]); err != nil {
		return err
	}
	if err := site.show(ctx); err != nil {
		return err
	}
	fmt.Printf("Try next:\n  kubectl -n %s describe osa\n", site.Namespace)
	return nil
}

func (s *Site) show(ctx context.Context) error {
	if err := await.Poll(ctx, Patience, func() error { return await.IsReady(ctx, s.Client, s.Pool) }); err != nil {
		return err
	}
	table, err := s.Cloud.lab.Kubectl(ctx, "get", "osap,osa", "--namespace", s.Namespace, "--output", "wide")
	if err != nil {
		return err
	}
	census, err := s.Project.Census(ctx)
	fmt.Printf("%s\nIn OpenStack: %+v. ISO downloads: %d\n", table, census, s.Downloads.Load())
	return err
}
