package main

import "quintet.dev/e2e/internal/schedulerlab"

func init() {
	stories = append(stories, story{operator: schedulerlab.Operator, order: 3, demo: schedulerlab.Demo})
}
