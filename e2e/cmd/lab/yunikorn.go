package main

import "quintet.dev/e2e/internal/yunikornlab"

func init() {
	stories = append(stories, story{operator: yunikornlab.Operator, order: 4, demo: yunikornlab.Demo})
}
