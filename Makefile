# `make help` lists the targets.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

VERSION ?= 0.1.0
export VERSION
# One setting for tests, lint and images, so that they share one build cache.
export CGO_ENABLED := 0

# An operator is a module with a command of its own name.
OPERATORS := $(foreach dir,$(patsubst %/go.mod,%,$(wildcard */go.mod)),$(if $(wildcard $(dir)/cmd/$(dir)),$(dir)))
MODULES := $(or $(MODULE),shared $(OPERATORS) e2e)
SELECTED_OPERATORS := $(filter $(MODULES),$(OPERATORS))
LDFLAGS := -s -w -X quintet.dev/shared/version.Version=$(VERSION)

include tools/tools.mk
-include $(wildcard */module.mk)

LAB := $(BIN)/lab
SUITE ?= all
BUILD_DIR := bin
DIST := dist
ARCHITECTURES := amd64 arm64

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: demo demo-down lab
demo: $(LAB) tools ## Start the lab and show the operators at work; OPENSTACK=1 adds the heavy one
	@$(LAB) demo

demo-down: $(LAB) ## Remove the lab; built images stay cached
	@$(LAB) down

lab: $(LAB) tools ## Start the lab, a kind cluster, with nothing installed
	@$(LAB) up

.PHONY: test chaos e2e
test: tools ## Unit and envtest suites; MODULE= picks one module
	@for module in $(MODULES); do (cd $$module && GOWORK=off go test -timeout 20m $(TESTFLAGS) ./...); done

chaos: tools ## Every crash point, long spec walks and removed safeguards; `make test` runs a seeded part
	@for module in $(SELECTED_OPERATORS); do (cd $$module && GOWORK=off QUINTET_CHAOS=1 GOGC=400 go test -timeout 120m -parallel 4 -run '^TestChaos' -v $(TESTFLAGS) \
		$$(grep -rl '^func TestChaos' ./internal | xargs dirname | sort -u)); done

e2e: lab ## Suites on kind; SUITE= picks smoke or a folder of e2e/suites
	cd e2e && go test -tags e2e -p 1 -count 1 -v -timeout 90m \
		$(if $(filter smoke,$(SUITE)),-run '^TestSmoke') $(TESTFLAGS) ./suites/$(if $(filter smoke all,$(SUITE)),,$(SUITE)/)...

.PHONY: bench
bench: tools build ## Benchmarks against a real API server; BENCH= is a pattern, PROFILE= a folder for profiles, BINARY= another program
	$(if $(BINARY),$(if $(MODULE),,$(error BINARY= needs MODULE=, which says whose work it gets)))
	$(if $(BINARY),BINARY=$(abspath $(BINARY))) $(if $(PROFILE),QUINTET_PROFILE_DIR=$(abspath $(PROFILE))) go test -p 1 -timeout 120m -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x $(TESTFLAGS) $(wildcard $(SELECTED_OPERATORS:%=./%/internal/bench))

.PHONY: build images
build: ## Build bin/<operator>
	@for operator in $(SELECTED_OPERATORS); do go build -ldflags '$(LDFLAGS)' -o '$(BUILD_DIR)'/$$operator ./$$operator/cmd/$$operator; done

images: $(LAB) tools ## Build the operators' and Slurm's container images
	@$(LAB) images

.PHONY: dist push
RELEASE = go run ./e2e/cmd/release --helm '$(BIN)/helm' --dir '$(DIST)'
dist: $(PREBUILT)/done ## Build a release in dist/; VERSION=, MODULE=, ARCHITECTURES=, DIST=
	@$(RELEASE) --operators '$(SELECTED_OPERATORS)' --architectures '$(ARCHITECTURES)' build

push: $(PREBUILT)/done ## Push the images and charts that `make dist` built to REGISTRY=
	@$(RELEASE) --registry '$(REGISTRY)' push

.PHONY: generate check-generated
generate: $(addprefix generate-,$(SELECTED_OPERATORS)) $(BIN)/surfacegen ## Write deep copies, clients, CRDs, charts' shared parts and the API reference; fail on a breaking change
	@$(BIN)/surfacegen slurm-cluster

generate-%: $(GENERATORS) $(BIN)/chartgen $(BIN)/surfacegen
	@echo "generate $*"
	@rm -rf $*/pkg/client deploy/charts/$*/files/crds
	@cd $* && api=$$(go list ./api/...) && out=quintet.dev/$*/pkg/client \
		&& $(BIN)/controller-gen object paths=./api/... crd:maxDescLen=600 output:crd:dir=../deploy/charts/$*/files/crds \
		&& $(BIN)/client-gen --go-header-file /dev/null --clientset-name versioned --input-base '' --input $$api \
			--output-dir pkg/client/clientset --output-pkg $$out/clientset \
		&& $(BIN)/lister-gen --go-header-file /dev/null --output-dir pkg/client/listers --output-pkg $$out/listers $$api \
		&& $(BIN)/informer-gen --go-header-file /dev/null --output-dir pkg/client/informers --output-pkg $$out/informers \
			--versioned-clientset-package $$out/clientset/versioned --listers-package $$out/listers $$api
	@$(BIN)/chartgen deploy/operator-chart deploy/charts/$*
	@$(MAKE) --no-print-directory build MODULE=$* && $(BIN)/surfacegen $* bin/$*

check-generated: ## Fail if `make generate` would change a file
	@fingerprint() { git ls-files -coz --exclude-standard | sort -z | xargs -0 sha256sum 2>&1 || true; }; \
		before=$$(fingerprint); $(MAKE) --no-print-directory --jobs 2 generate; \
		diff <(echo "$$before") <(fingerprint) || { echo 'Generated files were out of date; commit the result of `make generate`.'; exit 1; }

.PHONY: vet lint
vet: ## Type-check each module on its own, without the workspace
	@for module in $(MODULES); do echo "vet $$module"; (cd $$module && export GOWORK=off && go build ./... && go vet -tags e2e ./...); done

lint: tools ## Run golangci-lint on all code, and helm lint on the charts
	@# One run over the workspace: the linter's cache is per go.mod, so each module would analyse all libraries anew.
	$(BIN)/golangci-lint run $(MODULES:%=./%/...)
	@$(BIN)/helm lint --quiet deploy/charts/*

# Go's own cache decides whether these need work.
$(LAB): FORCE
	@go build -o $@ ./e2e/cmd/lab

$(BIN)/chartgen $(BIN)/surfacegen: FORCE
	@go build -o $@ ./shared/cmd/$(@F)

.PHONY: FORCE
FORCE:
