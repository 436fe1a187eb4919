package main

import (
	"context"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/slurmlab"
)

func init() {
	stories = append(stories, story{
		operator: slurmlab.Operator, order: 1, demo: slurmlab.Demo,
		images: func(ctx context.Context, l *lab.Lab) error {
			_, err := slurmlab.BuildImages(ctx, l)
			return err
		},
	})
}
