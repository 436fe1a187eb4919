package yunikornlab

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/shared/await"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

const (
	// ExampleName names the Application and the Job in examples/gang.yaml.
	ExampleName = "training"
	exampleSize = 3
	patience    = 5 * time.Minute
)

// MemberImage returns an image with a shell that the workers have.
func MemberImage(ctx context.Context, l *lab.Lab) (string, error) {
	ref, err := l.Bases.Toolbox(ctx)
	if err != nil {
		return "", err
	}
	return ref, l.Load(ctx, ref)
}

// Example returns the two documents of examples/gang.yaml, with an image that the lab has.
func Example(l *lab.Lab, memberImage string) (application, job string, err error) {
	text, err := os.ReadFile(l.Path(Operator, "examples", "gang.yaml"))
	application, job, _ = strings.Cut(strings.ReplaceAll(string(text), "busybox:1.37", memberImage), "\n---\n")
	return application, job, err
}

// AwaitState waits until an Application shows a state, and leaves the latest copy in app.
func AwaitState(ctx context.Context, l *lab.Lab, app *v1alpha1.Application, state v1alpha1.State) error {
	return await.Poll(ctx, patience, func() error {
		if err := await.Reread(ctx, l.Client, app); err != nil || app.Status.AppStatus == state {
			return err
		}
		return fmt.Errorf("%s is %s, not %s: %s", app.Name, app.Status.AppStatus, state, app.Status.Message)
	})
}

// AwaitExamplePods waits until the example's Job has made its pods, and each passes a check.
func AwaitExamplePods(ctx context.Context, l *lab.Lab, namespace string, check func(corev1.Pod) error) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := await.Poll(ctx, patience, func() error {
		pods = corev1.PodList{}
		if err := l.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.ApplicationLabel: ExampleName}); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if err := check(pod); err != nil {
				return fmt.Errorf("pod %s: %w", pod.Name, err)
			}
		}
		return await.Equal(exampleSize, len(pods.Items))
	})
	return pods.Items, err
}

// PlayScheduler does for the example what YuniKorn would: it binds the pods, and tells the stand-in of each state.
func PlayScheduler(ctx context.Context, l *lab.Lab, app *v1alpha1.Application) error {
	pods, err := AwaitExamplePods(ctx, l, app.Namespace, func(pod corev1.Pod) error { return await.Equal(0, len(pod.Spec.SchedulingGates)) })
	if err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfig(l.Config)
	if err != nil {
		return err
	}
	began := time.Now().UnixNano()
	tell := func(state v1alpha1.State) error {
		entry := fmt.Appendf(nil, `{"applicationID":%q,"applicationState":%q,"queueName":%q,"submissionTime":%d}`,
			pods[0].Labels["yunikorn.apache.org/app-id"], state, pods[0].Labels["yunikorn.apache.org/queue"], began)
		err := await.Poll(ctx, patience, func() error {
			return clientset.CoreV1().RESTClient().Put().Namespace(namespace).Resource("services").Name("yunikorn-service:9080").
				SubResource("proxy").Suffix("stand-in", "application").Body(entry).Do(ctx).Error()
		})
		if err != nil {
			return err
		}
		return AwaitState(ctx, l, app, state)
	}
	for _, pod := range pods {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: lab.Workers[0]}}
		if err := clientset.CoreV1().Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if err := tell(v1alpha1.StateRunning); err != nil {
		return err
	}
	if _, err := AwaitExamplePods(ctx, l, app.Namespace, func(pod corev1.Pod) error { return await.Equal(corev1.PodSucceeded, pod.Status.Phase) }); err != nil {
		return err
	}
	return tell(v1alpha1.StateCompleted)
}

// Demo installs the operator and runs the example, on a real YuniKorn if the user has named one.
func Demo(ctx context.Context, l *lab.Lab) error {
	const demoNamespace = "gangs"
	start := StartReal
	if !RealAvailable() {
		log.Print("Neither YUNIKORN_IMAGE nor YUNIKORN_BIN is set, so a stand-in answers for YuniKorn and the demo binds the pods")
		start = StartStandIn
	}
	for _, step := range []func(context.Context, *lab.Lab) error{start, Install} {
		if err := step(ctx, l); err != nil {
			return err
		}
	}
	ref, err := MemberImage(ctx, l)
	if err != nil {
		return err
	}
	application, job, err := Example(l, ref)
	if err != nil {
		return err
	}
	if _, err := l.Kubectl(ctx, "delete", "namespace", demoNamespace, "--ignore-not-found"); err != nil {
		return err
	}
	log.Print("Applying yunikorn-crds/examples/gang.yaml and waiting for its run to complete")
	if err := l.Apply(ctx, demoNamespace, application+"\n---\n"+job); err != nil {
		return err
	}
	app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: demoNamespace, Name: ExampleName}}
	if RealAvailable() {
		err = AwaitState(ctx, l, app, v1alpha1.StateCompleted)
	} else {
		err = PlayScheduler(ctx, l, app)
	}
	if err != nil {
		return err
	}
	table, err := l.Kubectl(ctx, "get", "applications.yunikorn.apache.org,pods", "--namespace", demoNamespace)
	fmt.Printf("\n%s\n", table)
	fmt.Println(strings.Join([]string{
		"\nTry next: start a pod before its Application, and see why it waits.",
		"kubectl -n gangs run early --image " + ref + " --labels quintet.dev/application=later -- sleep 60",
		"kubectl -n gangs describe pod early",
	}, "\n  "))
	return err
}
