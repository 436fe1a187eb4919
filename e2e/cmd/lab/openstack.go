package main

import "quintet.dev/e2e/internal/openstacklab"

func init() {
	stories = append(stories, story{operator: openstacklab.Operator, order: 5, demo: openstacklab.Demo})
}
