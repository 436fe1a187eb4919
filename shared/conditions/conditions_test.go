package conditions_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/conditions"
)

func TestEveryTransitionObeysTheRules(t *testing.T) {
	verdicts := []conditions.Verdict{conditions.Done("A", "a"), conditions.Waiting("B", "b"), conditions.Stall("C", "c")}
	for _, first := range verdicts {
		for _, second := range verdicts {
			var list []metav1.Condition
			require.True(t, first.Apply(&list, 1))
			require.Equal(t, first != second, second.Apply(&list, 2))
			require.NoError(t, conditions.Validate(2, 2, list))
		}
	}
}

func TestValidateFindsBrokenStatus(t *testing.T) {
	require.ErrorContains(t, conditions.Validate(1, 1, nil), "no Ready")

	var list []metav1.Condition
	conditions.Done("A", "a").Apply(&list, 1)
	require.ErrorContains(t, conditions.Validate(2, 1, list), "observedGeneration is 1")

	conditions.Set(&list, 1, conditions.Stalled, false, "B", "")
	err := conditions.Validate(1, 1, list)
	require.ErrorContains(t, err, "present but not true")
	require.ErrorContains(t, err, "lacks a reason or a message")
	require.ErrorContains(t, err, "also Reconciling or Stalled")
}

func TestFromError(t *testing.T) {
	verdict, retry := conditions.FromError(fmt.Errorf("key: %w", conditions.Waiting("NoSecret", "missing")))
	require.Equal(t, conditions.Waiting("NoSecret", "key: missing"), verdict)
	require.NoError(t, retry)

	timeout := errors.New("timeout")
	verdict, retry = conditions.FromError(errors.Join(timeout, conditions.Stall("Bad", "typo")))
	require.Equal(t, conditions.Stall("Bad", "typo"), verdict)
	require.ErrorIs(t, retry, timeout)

	verdict, _ = conditions.FromError(timeout)
	require.Equal(t, conditions.Waiting(conditions.ReasonRetrying, "timeout"), verdict)
}

func TestLongTextIsCutOnARuneBoundary(t *testing.T) {
	cut := conditions.Truncate(strings.Repeat("é", 100), 10)
	require.Equal(t, "ééé...", cut)
	require.True(t, utf8.ValidString(cut))
	require.Equal(t, "a, b and 2 more", conditions.Names([]string{"a", "b", "c", "d"}, 2))
}
