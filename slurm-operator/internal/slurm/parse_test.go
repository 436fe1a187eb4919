package slurm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHostlists(t *testing.T) {
	for list, want := range map[string]string{
		"": "", "a": "a", "gpu-[00-01,07],cpu": "gpu-00 gpu-01 gpu-07 cpu", "r[1-2]n[9-10]": "r1n9 r1n10 r2n9 r2n10",
	} {
		names, err := ExpandHostlist(list)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(names, " "))
	}
	for _, list := range []string{"a[1", "a[2-1]", "a[x]", "a[0-99999999999]", "a[0-999]b[0-999]"} {
		_, err := ExpandHostlist(list)
		assert.ErrorContains(t, err, list)
	}
}

func TestGRES(t *testing.T) {
	assert.Equal(t, GRES{"gpu": 6, "gpu:a100": 4, "nic": 1024}, ParseGRES("gpu:a100:4(S:0,1),gpu:2,nic:1K"))
	assert.Equal(t, GRES{"gpu": 1}, ParseGRES("gres/gpu"))
}

func FuzzHostlistsStayBounded(f *testing.F) {
	f.Add("gpu-[00-01,07],cpu")
	f.Add("[[],]")
	f.Fuzz(func(t *testing.T, list string) {
		names, _ := ExpandHostlist(list)
		assert.LessOrEqual(t, len(names), MaxNodes+1)
	})
}

func FuzzRepliesAreReadWholeOrRefused(f *testing.F) {
	f.Add(`{"nodes":[{"name":"a","state":["IDLE"],"gres":"gpu:1","last_busy":3}],"errors":[]}`)
	f.Add(`{"nodes":[`)
	f.Fuzz(func(t *testing.T, body string) {
		_, err := decodeReply(strings.NewReader(body), list{"nodes", 10, func(decoder *json.Decoder) error {
			var wire wireNode
			if err := decoder.Decode(&wire); err != nil {
				return err
			}
			_, err := wire.node()
			return err
		}})
		if err == nil {
			assert.NoError(t, json.NewDecoder(strings.NewReader(body)).Decode(new(json.RawMessage)))
		}
	})
}

func TestOnlyJobsThatWaitForNodesHaveADemand(t *testing.T) {
	demandOf := func(fields string) *Demand {
		var wire wireJob
		require.NoError(t, json.Unmarshal([]byte(`{"job_state":["PENDING"],"state_reason":"ReqNodeNotAvail","eligible_time":{"set":true,"number":5},`+fields+`}`), &wire))
		job, err := wire.job()
		require.NoError(t, err)
		return job.Demand
	}
	for _, fields := range []string{`"hold":true`, `"dependency":"afterok:1(unfulfilled)"`, `"state_reason":"QOSMaxJobsPerUserLimit"`, `"eligible_time":0`, `"required_nodes":"a"`} {
		assert.Nil(t, demandOf(fields), fields)
	}
	demand := demandOf(`"array_task_string":"1-9:2,20,30-31%3","tasks":3,"tres_per_task":"cpu=2,gres/gpu=2","shared":["none"]`)
	assert.EqualValues(t, 8, demand.Copies)
	assert.Equal(t, []GRES{{"gpu": 6}, {"gpu": 2}}, []GRES{demand.GRES, demand.GRESPerNode})
	assert.True(t, demand.Exclusive)
}
