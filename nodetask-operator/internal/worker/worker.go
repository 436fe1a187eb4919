// Package worker is the program in a task's Job. It follows the operator's orders, with a
// goroutine for each machine, and decides nothing that takes knowledge of the cluster.
package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/remote"
)

const callTimeout = 30 * time.Second

// Pace holds the worker's timing.
type Pace struct {
	remote.Timeouts
	// FirstRetry doubles with each failure of a machine, up to LastRetry.
	FirstRetry, LastRetry time.Duration
	// Recheck is how long a machine waits for a permit before it is looked at afresh.
	Recheck time.Duration
	// Registration is how long a Node may take to appear after its join.
	Registration time.Duration
	// Report is the least time between two writes of the reports.
	Report time.Duration
}

// DefaultPace is the timing outside tests.
var DefaultPace = Pace{
	Timeouts:   remote.Timeouts{Dial: 15 * time.Second, Handshake: time.Minute, KeepAlive: 15 * time.Second, Silence: 90 * time.Second},
	FirstRetry: 5 * time.Second, LastRetry: 5 * time.Minute, Recheck: 5 * time.Minute, Registration: 3 * time.Minute, Report: 500 * time.Millisecond,
}

// Worker serves one task.
type Worker struct {
	API corev1client.CoreV1Interface
	// Namespace and RunID name the Secret with the orders and the ConfigMap for the reports.
	Namespace, RunID string
	BundleRoot       string
	Pace             Pace
	Log              logr.Logger
}

// Run works until ctx ends. Only the operator can tell that the task is finished, and it then deletes the Job.
func (w *Worker) Run(ctx context.Context) error {
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	earlier, err := w.API.ConfigMaps(w.Namespace).Get(callCtx, w.RunID, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the reports so far: %w", err)
	}
	board := newBoard(exchange.ReadReports(earlier))
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { w.sendReports(ctx, board) })

	stops := map[string]context.CancelFunc{}
	follow := func(orders exchange.Orders, logins []remote.Login) {
		board.post(orders, logins)
		for address, stop := range stops {
			if _, listed := orders.Machines[address]; !listed {
				stop()
				delete(stops, address)
			}
		}
		for address := range orders.Machines {
			if stops[address] == nil {
				machineCtx, stop := context.WithCancel(ctx)
				stops[address] = stop
				running.Go(func() { (&errand{Worker: w, board: board, address: address}).pursue(machineCtx) })
			}
		}
	}
	receive := func(obj any) {
		orders, logins, err := decode(obj.(*corev1.Secret), board.briefing())
		if err != nil {
			w.Log.Error(err, "Stopping until the orders can be read")
			orders = exchange.Orders{}
		}
		follow(orders, logins)
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(w.API.RESTClient(), "secrets", w.Namespace, fields.OneTermEqualSelector("metadata.name", w.RunID)),
		ObjectType:    &corev1.Secret{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: receive, UpdateFunc: func(_, obj any) { receive(obj) },
			DeleteFunc: func(any) { follow(exchange.Orders{}, nil) },
		},
	})
	informer.RunWithContext(ctx)
	return nil
}

func decode(secret *corev1.Secret, previous *briefing) (orders exchange.Orders, logins []remote.Login, err error) {
	if err := json.Unmarshal(secret.Data[exchange.OrdersKey], &orders); err != nil {
		return orders, nil, err
	}
	if reflect.DeepEqual(orders.Logins, previous.Logins) {
		return orders, previous.logins, nil
	}
	logins = make([]remote.Login, len(orders.Logins))
	for i, login := range orders.Logins {
		if logins[i], err = remote.NewLogin(login.Credential); err != nil {
			return orders, nil, err
		}
	}
	return orders, logins, nil
}

func (w *Worker) sendReports(ctx context.Context, board *board) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-board.unsent:
		}
		pause := w.Pace.Report
		if err := w.send(ctx, board.snapshot()); err != nil && ctx.Err() == nil {
			w.Log.Error(err, "Cannot write the reports")
			board.markUnsent()
			pause = w.Pace.FirstRetry
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (w *Worker) send(ctx context.Context, reports exchange.Reports) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	text, err := json.Marshal(reports)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(corev1.ConfigMap{Data: map[string]string{exchange.ReportsKey: string(text)}})
	if err == nil {
		_, err = w.API.ConfigMaps(w.Namespace).Patch(ctx, w.RunID, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
