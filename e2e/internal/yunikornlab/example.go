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

// BindExample does what YuniKorn would to start the example's gang, and waits until its Application says so.
func BindExample(ctx context.Context, l *lab.Lab, app *v1alpha1.Application) error {
	pods, err := AwaitExamplePods(ctx, l, app.Namespace, func(pod corev1.Pod) error { return await.Equal(0, len(pod.Spec.SchedulingGates)) })
	if err != nil {
		return err
	}
	for _, pod := range pods {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: lab.Workers[0]}}
		if err := l.Client.SubResource("binding").Create(ctx, &pod, binding); err != nil {
			return err
		}
	}
	return tellStandIn(ctx, l, app, pods[0], v1alpha1.StateRunning)
}

// PlayScheduler does for the example what YuniKorn would, from binding its pods to their end.
func PlayScheduler(ctx context.Context, l *lab.Lab, app *v1alpha1.Application) error {
	if err := BindExample(ctx, l, app); err != nil {
		return err
	}
	pods, err := AwaitExamplePods(ctx, l, app.Namespace, func(pod corev1.Pod) error { return await.Equal(corev1.PodSucceeded, pod.Status.Phase) })
	if err != nil {
		return err
	}
	return tellStandIn(ctx, l, app, pods[0], v1alpha1.StateCompleted)
}

// tellStandIn has the stand-in report a state for a member's run, and waits until the Application shows it.
func tellStandIn(ctx context.Context, l *lab.Lab, app *v1alpha1.Application, member corev1.Pod, state v1alpha1.State) error {
	clientset, err := kubernetes.NewForConfig(l.Config)
	if err != nil {
		return err
	}
	// Without the log a run would end when it began, which may be before its Application was made, and count as a predecessor's.
	entry := fmt.Appendf(nil, `{"applicationID":%q,"applicationState":%q,"queueName":%q,"submissionTime":%d,"stateLog":[{"time":%d,"applicationState":%[2]q}]}`,
		member.Labels["yunikorn.apache.org/app-id"], state, member.Labels["yunikorn.apache.org/queue"], member.CreationTimestamp.UnixNano(), time.Now().UnixNano())
	err = await.Poll(ctx, patience, func() error {
		return clientset.CoreV1().RESTClient().Put().Namespace(namespace).Resource("services").Name("yunikorn-service:9080").
			SubResource("proxy").Suffix("stand-in", "application").Body(entry).Do(ctx).Error()
	})
	if err != nil {
		return err
	}
	return AwaitState(ctx, l, app, state)
}

// Demo installs the operator and runs the example, on a real YuniKorn if the user has named one.
func Demo(ctx context.Context, l *lab.Lab) error {
	const demoNamespace = "gangs"
	for _, step := range []func(context.Context, *lab.Lab) error{Start, Install} {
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
