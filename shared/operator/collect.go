package operator

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// CollectWhileLeading serves a collector's metrics on the leader alone, so that no object is counted twice.
func (rt *Runtime) CollectWhileLeading(collector prometheus.Collector) error {
	return rt.Add(manager.RunnableFunc(func(ctx context.Context) error {
		// Only tests run several operators in one process.
		if err := metrics.Registry.Register(collector); errors.As(err, &prometheus.AlreadyRegisteredError{}) {
			return nil
		} else if err != nil {
			return err
		}
		<-ctx.Done()
		metrics.Registry.Unregister(collector)
		return nil
	}))
}
