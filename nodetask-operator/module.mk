BUNDLE_VERSION ?= $(KUBERNETES_VERSION)
BUNDLE_ARCH ?= $(shell go env GOARCH)
BUNDLE_IMAGES ?=

.PHONY: bundle
bundle: tools ## Build the image that installs bare machines; BUNDLE_VERSION=, BUNDLE_ARCH=, BUNDLE_IMAGES=
	@go run ./e2e/cmd/bundle --kubernetes-version '$(BUNDLE_VERSION)' --architectures '$(BUNDLE_ARCH)' --images '$(BUNDLE_IMAGES)'
