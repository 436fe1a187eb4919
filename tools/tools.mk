# Programs that the build needs, fetched into .cache/bin. Those written in Go are pinned in tools/go.mod.
KUBERNETES_VERSION := 1.34.3
HELM_VERSION := 4.2.0
GOLANGCI_LINT_VERSION := 2.12.2
COREDNS_VERSION := 1.8.4
SETUP_ENVTEST_VERSION := v0.25.3
PROMETHEUS_MODULE_VERSION := v0.316.0

CACHE := $(CURDIR)/.cache
BIN := $(CACHE)/bin
GENERATORS := $(addprefix $(BIN)/,controller-gen client-gen lister-gen informer-gen)
PREBUILT := $(CACHE)/prebuilt-$(KUBERNETES_VERSION)-$(HELM_VERSION)-$(GOLANGCI_LINT_VERSION)

.PHONY: tools
tools: $(PREBUILT)/done $(BIN)/etcd $(BIN)/promtool ## Fetch etcd, Kubernetes, Helm, promtool and golangci-lint into .cache/bin

$(BIN)/controller-gen: tools/go.mod
	cd tools && GOWORK=off go build -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen && touch $@

$(filter-out %/controller-gen,$(GENERATORS)): $(BIN)/%-gen: tools/go.mod
	cd tools && GOWORK=off go build -o $@ k8s.io/code-generator/cmd/$*-gen && touch $@

$(BIN)/etcd: tools/go.mod
	cd tools && GOWORK=off go build -ldflags '-s -w' -o $@ go.etcd.io/etcd/server/v3 && touch $@

# conda-forge's Prometheus lacks promtool, and compiling it takes minutes. So the distribution's package is
# tried first: unpacked with package lists of its own, which needs no root and installs nothing.
APT := apt-get -qq -o Dir::State::Lists=$(CACHE)/apt -o Dir::Cache=$(CACHE)/apt
$(BIN)/promtool:
	@rm -rf $(CACHE)/apt && mkdir -p $(CACHE)/apt/partial $(BIN)
	@echo "Fetching promtool"; (cd $(CACHE)/apt && { $(APT) update; $(APT) download promtool || $(APT) download prometheus; } 2>/dev/null \
		&& dpkg-deb --extract prom*.deb . && mv usr/bin/promtool $@ && touch $@) \
		|| GOBIN=$(BIN) go install github.com/prometheus/prometheus/cmd/promtool@$(PROMETHEUS_MODULE_VERSION)
	@rm -rf $(CACHE)/apt

ifneq ($(shell command -v micromamba),)
# conda-forge also has the kubelet and kubeadm, with which the lab builds a node image where it cannot pull one.
$(PREBUILT)/done:
	rm -rf $(PREBUILT) && mkdir -p $(BIN)
	micromamba create --quiet --yes --prefix $(PREBUILT) --override-channels --channel conda-forge \
		$(foreach part,server node client,kubernetes-$(part)=$(KUBERNETES_VERSION)) \
		kubernetes-helm=$(HELM_VERSION) golangci-lint=$(GOLANGCI_LINT_VERSION) coredns=$(COREDNS_VERSION)
	ln -sfr $(PREBUILT)/bin/{kube*,helm,golangci-lint,coredns} $(BIN)/
	touch $@
else
$(PREBUILT)/done:
	mkdir -p $(PREBUILT) $(BIN)
	GOBIN=$(BIN) go install helm.sh/helm/v4/cmd/helm@v$(HELM_VERSION)
	GOBIN=$(BIN) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
	assets=$${KUBEBUILDER_ASSETS:-$$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@$(SETUP_ENVTEST_VERSION) \
		use $(basename $(KUBERNETES_VERSION)).x --bin-dir $(PREBUILT) -p path)} \
		&& ln -sf "$$assets"/{kube-apiserver,kubectl} $(BIN)/
	touch $@
endif
