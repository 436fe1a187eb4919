package main

import "quintet.dev/e2e/internal/nodetasklab"

func init() {
	stories = append(stories, story{operator: nodetasklab.Operator, order: 2, demo: nodetasklab.Demo})
}
