//go:build e2e

package slurmcluster

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
)

const (
	login     = "slurm-login"
	cpuSet    = "slurm-worker-cpu"
	cpuWorker = cpuSet + "-0"
)

func TestOneChartMakesAWholeCluster(t *testing.T) {
	c := begin(t)
	require.NoError(t, c.StartSite(t.Context()))
	require.NoError(t, suite.Apply(t.Context(), c.Namespace, example(t, "ldap-login.yaml", "ldap.example.com", "ldap")))
	helm(t, c, "install", c.Name, chart(), "--values", "testdata/values.yaml")
	controller := &v1beta1.Controller{ObjectMeta: c.Meta(c.Name)}
	awaitReady(t, &v1beta1.Accounting{ObjectMeta: c.Meta(c.Name)}, controller,
		&v1beta1.NodeSet{ObjectMeta: c.Meta(cpuSet)}, &v1beta1.LoginSet{ObjectMeta: c.Meta(login)})
	assert.Equal(t, "SlurmTooOld", meta.FindStatusCondition(controller.Status.Conditions, "MetricsAvailable").Reason)

	for _, story := range []struct {
		name string
		run  func(*testing.T, slurmlab.Cluster)
	}{
		{"a directory user's job is on record", directoryUserSubmits},
		{"the LDAP example keeps its host keys", exampleLoginKeepsHostKeys},
		{"a user reaches a worker only with a job there", userReachesWorker},
		{"a JWT submits jobs before and after a refresh", tokenSubmits},
		{"an upgrade changes the prolog and keeps the keys", upgradeChangesProlog},
		{"the GPU example runs a GPU job", gpuJobRuns},
		{"Slurm's state stays known without slurmdbd", stateKnownWithoutSlurmdbd},
		{"an uninstall lets a job finish", uninstallLetsJobFinish},
	} {
		t.Run(story.name, func(t *testing.T) { story.run(t, c) })
	}
}

func awaitSSH(t *testing.T, c slurmlab.Cluster, host, script, want string) string {
	t.Helper()
	return awaitOutput(t, want, func() (string, error) { return c.SSH(t.Context(), host, script) })
}

func submitAsUser(t *testing.T, c slurmlab.Cluster, script string) string {
	t.Helper()
	id, err := c.SSH(t.Context(), login, "sbatch --parsable --wrap '"+script+"'")
	require.NoError(t, err)
	return id
}

func awaitRecord(t *testing.T, c slurmlab.Cluster, id string) {
	t.Helper()
	awaitSSH(t, c, login, "sacct --allocations --noheader --parsable2 --format User,State --jobs "+id, slurmlab.DirectoryUser+"|COMPLETED")
}

func directoryUserSubmits(t *testing.T, c slurmlab.Cluster) {
	awaitSSH(t, c, login, "id", "uid=20001("+slurmlab.DirectoryUser+")")
	id := submitAsUser(t, c, "id -un")
	awaitRecord(t, c, id)
	// The worker wrote it into the shared home.
	awaitSSH(t, c, login, "cat slurm-"+id+".out", slurmlab.DirectoryUser)
}

func exampleLoginKeepsHostKeys(t *testing.T, c slurmlab.Cluster) {
	set := &v1beta1.LoginSet{ObjectMeta: c.Meta("login")}
	awaitReady(t, set)
	first := awaitSSH(t, c, set.Name, "sinfo --noheader --format %R && hostname", "batch")
	kubectl(t, c, "delete", "pods", "--selector", set.Status.Selector)
	// The workstation now knows the host, and would refuse another key.
	assert.NotEqual(t, first, awaitSSH(t, c, set.Name, "sinfo --noheader --format %R && hostname", "batch"))

	kubectl(t, c, "scale", "loginset", set.Name, "--replicas", "0")
	awaitReady(t, set)
	assert.Zero(t, set.Status.Replicas)
	kubectl(t, c, "delete", "loginset", set.Name)
}

func userReachesWorker(t *testing.T, c slurmlab.Cluster) {
	const worker = "cpu-0.slurm-workers-slurm"
	_, err := c.SSH(t.Context(), worker, "true")
	require.ErrorContains(t, err, "pam_slurm_adopt")
	id := submitAsUser(t, c, "sleep 600")
	require.NoError(t, c.AwaitJob(t.Context(), id, "RUNNING"))
	awaitSSH(t, c, worker, "hostname", "cpu-0")
	awaitSSH(t, c, login, "getent hosts cpu-0", "slurm-workers-slurm")
	_, err = c.Run(t.Context(), "scancel", id)
	require.NoError(t, err)
}

func tokenSubmits(t *testing.T, c slurmlab.Cluster) {
	secret := &corev1.Secret{ObjectMeta: c.Meta("slurm-portal-jwt-" + slurmlab.DirectoryUser)}
	submit := func() (jwt string) {
		// A JWT may run out on a slow machine between the read and the call, so each try reads anew.
		output := awaitOutput(t, `"job_id"`, func() (string, error) {
			if err := await.Reread(t.Context(), suite.Client, secret); err != nil {
				return "", err
			}
			jwt = string(secret.Data["SLURM_JWT"])
			return c.Exec(t.Context(), slurmlab.Workstation, "curl", "--silent", "--fail-with-body", "--max-time", "60",
				"--header", "X-SLURM-USER-TOKEN: "+jwt, "http://slurm-restapi:6820/slurm/v0.0.42/job/submit",
				"--json", `{"job": {"script": "#!/bin/sh\ntrue", "current_working_directory": "/tmp", "environment": ["PATH=/bin"]}}`)
		})
		var reply struct {
			JobID int `json:"job_id"`
		}
		require.NoError(t, json.Unmarshal([]byte(output), &reply))
		awaitRecord(t, c, strconv.Itoa(reply.JobID))
		return jwt
	}
	first := submit()
	await.Within(t, labtest.Patience, "a refresh", func() error {
		if err := await.Reread(t.Context(), suite.Client, secret); err != nil {
			return err
		}
		return await.Equal(true, string(secret.Data["SLURM_JWT"]) != first)
	})
	assert.NotEqual(t, first, submit())
}

func upgradeChangesProlog(t *testing.T, c slurmlab.Cluster) {
	prologMark := func() (string, error) {
		return c.Srun(t.Context(), "--chdir=/tmp", "sh", "-c", "cat /tmp/prolog-$SLURM_JOB_ID")
	}
	identity := func() string {
		return kubectl(t, c, "get", "secret/slurm-auth-slurm", "secret/slurm-auth-jwt", "pod/"+c.ControllerPod(), "pod/"+cpuWorker,
			"--output", "jsonpath={.items[*].metadata.uid} {.items[*].data}")
	}
	awaitOutput(t, "first", prologMark)
	before := identity()
	helm(t, c, "upgrade", c.Name, chart(), "--values", "testdata/values.yaml",
		"--set-json", `scripts.prolog={"mark.sh": "#!/bin/sh\r\necho second >/tmp/prolog-$SLURM_JOB_ID\r\n"}`)
	awaitOutput(t, "second", prologMark)
	assert.True(t, before == identity(), "the upgrade replaced a key or a pod")
}

// stateKnownWithoutSlurmdbd matters because the operator reads Slurm through the users' slurmrestd, which dials slurmdbd too.
func stateKnownWithoutSlurmdbd(t *testing.T, c slurmlab.Cluster) {
	kubectl(t, c, "annotate", "accounting", c.Name, "quintet.dev/paused=true")
	await.Reason(t, suite.Client, &v1beta1.Accounting{ObjectMeta: c.Meta(c.Name)}, "Paused")
	kubectl(t, c, "scale", "statefulset", "slurm-accounting", "--replicas", "0")
	await.Gone(t, suite.Client, &corev1.Pod{ObjectMeta: c.Meta("slurm-accounting-0")})
	defer func() {
		kubectl(t, c, "annotate", "accounting", c.Name, "quintet.dev/paused-")
		awaitReady(t, &v1beta1.Accounting{ObjectMeta: c.Meta(c.Name)})
	}()

	id, err := c.Submit(t.Context(), "sleep 600")
	require.NoError(t, err)
	set := &v1beta1.NodeSet{ObjectMeta: c.Meta(cpuSet)}
	await.Object(t, suite.Client, set, func() error { return await.Equal(1, set.Status.SlurmAllocated) })
	_, err = c.Run(t.Context(), "scancel", id)
	require.NoError(t, err)
}

func uninstallLetsJobFinish(t *testing.T, c slurmlab.Cluster) {
	id := submitAsUser(t, c, untilReleased)
	require.NoError(t, c.AwaitJob(t.Context(), id, "RUNNING"))
	helm(t, c, "uninstall", c.Name)

	awaitOutput(t, "drain", func() (string, error) {
		return c.Run(t.Context(), "sinfo", "--noheader", "--nodes=cpu-0", "--format=%T")
	})
	// Longer than the operator trusts a drained worker, so that a wrong deletion has had its chance.
	require.Never(t, func() bool {
		pod := &corev1.Pod{ObjectMeta: c.Meta(cpuWorker)}
		return await.Reread(t.Context(), suite.Client, pod) != nil || pod.DeletionTimestamp != nil
	}, 20*time.Second, time.Second)
	require.NoError(t, c.AwaitJob(t.Context(), id, "RUNNING"))
	kubectl(t, c, "exec", cpuWorker, "--", "touch", "/tmp/release")

	await.Within(t, labtest.Patience, "all but the volumes to go", func() error {
		left, err := suite.Kubectl(t.Context(), "get", "--namespace", c.Namespace, "--output", "name", "--selector", "app.kubernetes.io/part-of=slurm",
			"controllers,nodesets,accountings,loginsets,restapis,tokens,pods,services,secrets,configmaps,deployments,statefulsets")
		if err == nil && left != "" {
			err = fmt.Errorf("left: %s", strings.Fields(left))
		}
		return err
	})
	// The database outlives the cluster. State 3 is COMPLETED.
	assert.Equal(t, "3", kubectl(t, c, "exec", slurmlab.Workstation, "--container", "mariadb", "--", "mariadb", "--skip-column-names", "--execute",
		fmt.Sprintf("SELECT state FROM slurm_acct_db.`%s_slurm_job_table` WHERE id_job = %s", c.Namespace, id)))
	kubectl(t, c, "get", "pvc", "slurm-home")
}
