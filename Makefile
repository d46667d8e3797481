# Needs Go, make and, to fetch Envoy, Python with pip. Kubernetes' programs come from
# KUBEBUILDER_ASSETS or micromamba: see docs/kubernetes.md. `make help` lists the targets.

include tools/versions.mk

export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
TOOLS   := $(CURDIR)/.tools/bin
MODULES := . test
TAGS    := recorded,conformance,stress
LINTED  := conformance,stress
CHART   := charts/shieldmesh
HELM    := go run ./internal/dev/helm
TRAINER := OPENBLAS_NUM_THREADS=1 "$(CURDIR)/.tools/training/bin/python" -B
# Off Debian and Ubuntu, put promtool on the PATH.
PROMTOOL ?= $(or $(shell command -v promtool),.tools/bin/promtool)

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
GENERATED := api/v1alpha1/zz_generated.deepcopy.go config/crd config/rbac config/operator $(CHART)/generated docs/crds.md

# in-modules runs a command in each Go module, and stops at the first failure.
in-modules = for module in $(MODULES); do (cd $$module && $(1)) || exit; done

.DEFAULT_GOAL := help
.PHONY: help build dist demo run bench bench-operator test test-race stress stress-race fuzz test-recorded test-traces conformance train lexicon lint-training lint fmt generate verify tools clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' Makefile

build: ## Build the static binaries into bin/
	go build -ldflags '-X github.com/shieldmesh/shieldmesh/internal/version.Version=$(VERSION)' -o bin/ ./cmd/...
	ln -sf shieldctl bin/kubectl-shield
	ln -sf shieldctl bin/kubectl_complete-shield

dist: ## Build release archives, the chart and their checksums into dist/ [PLATFORMS='linux/amd64 ...']
	tools/dist $(VERSION) $(PLATFORMS)

demo: ## Show the filter at work behind real Envoy
	@go build -o "$(TOOLS)/" ./internal/dev/demo
	@"$(TOOLS)/demo"

run: ## Keep Envoy and the filter up until Ctrl-C [UPSTREAM=URL] [POLICY='PATH...'] [PORT=10000]
	@go build -o "$(TOOLS)/" ./internal/dev/run
	@exec "$(TOOLS)/run" $(if $(UPSTREAM),--upstream "$(UPSTREAM)") $(if $(PORT),--port "$(PORT)") $(addprefix --policy=,$(POLICY))

bench: ## Compare Envoy alone, with an echo, and with the filter [ARGS='--workload chat --duration 30s']
	@go build -o "$(TOOLS)/" ./internal/dev/bench
	@"$(TOOLS)/bench" $(ARGS)

bench-operator: ## Measure the operator with 1,000 policies and 2,000 filters [ARGS='--policies 100 --filters 200']
	@go build -o "$(TOOLS)/" ./internal/dev/operatorbench
	@"$(TOOLS)/operatorbench" $(ARGS)

# Go's test cache cannot see a change in a binary that a test starts, hence -count=1.
test: ## Run the unit tests, then those through real Envoy and a real API server
	$(call in-modules,go test -count=1 ./...)

test-race: ## Run the concurrent packages under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race ./extproc/... ./internal/guard/...

test-traces: ## Replay recorded agent runs through flow control: TRACES=FILE
	go run ./internal/dev/traces --check "$(TRACES)"

stress: ## Put the filter under load and faults behind real Envoy, and print a table (Linux) [ARGS='-run Envoy']
	cd test/stress && go test -tags stress -timeout 30m $(ARGS)

stress-race: ## Run short versions of those, with the race detector in the filter
	CGO_ENABLED=1 go build -race -o "$(TOOLS)/extproc-race" ./cmd/extproc
	cd test/stress && go test -tags stress -short $(ARGS) -filter "$(TOOLS)/extproc-race"

fuzz: ## Run every fuzz target for a while [FUZZTIME=3m] [PACKAGES=./internal/wire/...]
	tools/fuzz $(or $(FUZZTIME),3m) $(or $(PACKAGES),./...)

test-recorded: ## Replay recorded provider traffic through real Envoy: TRAFFIC=DIR
	@test -d "$(TRAFFIC)" || { echo "set TRAFFIC to a directory of recordings" >&2; exit 2; }
	@cd test && go test -tags recorded -list Recorded ./... | grep '^Test' >/dev/null || { echo "no test with Recorded in its name builds" >&2; exit 1; }
	export SHIELDMESH_TRAFFIC="$$(CDPATH= cd "$(TRAFFIC)" && pwd)" && cd test && go test -count=1 -tags recorded -run Recorded ./...

conformance: .tools/bin/everything-server .tools/conformance/installed ## Run the MCP conformance suite and reference server through the filter (needs Node 22 or micromamba)
	cd test && go test -count=1 -v -tags conformance ./conformance

.tools/conformance/installed: $(wildcard tools/conformance/*)
	tools/conformance/install

train: .tools/training/installed ## Train the injection classifier on training/data and the public examples: DETECTION=DIR
	@test -d "$(DETECTION)" || { echo "set DETECTION to the directory of public examples: see docs/model-card.md" >&2; exit 2; }
	go run ./training/prepare -detection "$(DETECTION)" -out .tools/training/tokens
	$(TRAINER) training/train.py .tools/training/tokens internal/detect/classifier/model/weights.bin >.tools/training/results.md
	cp .tools/training/results.md training/results.md

lexicon: .tools/training/installed ## Rebuild the classifier's word classes from a pretrained encoder, before `make train`: DETECTION=DIR
	@test -d "$(DETECTION)" || { echo "set DETECTION to the directory of public examples: see docs/model-card.md" >&2; exit 2; }
	$(TRAINER) training/lexicon.py "$(DETECTION)"

lint-training: .tools/training/installed ## Lint and type-check the trainer
	cd training && $(TRAINER) -m ruff check && $(TRAINER) -m ruff format --check && $(TRAINER) -m mypy

.tools/training/installed: training/requirements.txt
	python3 -m venv $(@D) && $(@D)/bin/pip install --quiet --no-compile --requirement $<
	@touch $@

lint: .tools/bin/golangci-lint .tools/bin/regal $(PROMTOOL) ## Lint Go, Rego, the chart and its alerts
	$(call in-modules,go vet -tags $(TAGS) ./... && "$(TOOLS)/golangci-lint" run --build-tags $(LINTED) --allow-serial-runners ./...)
	"$(TOOLS)/regal" lint policies
	$(HELM) lint --strict $(CHART)
	$(HELM) lint --strict $(CHART) --set sharedFilter.enabled=true,certManager.enabled=true,monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboard=true
	"$(PROMTOOL)" check rules $(CHART)/monitoring/alerts.yaml
	"$(PROMTOOL)" test rules tools/alerts/alerts_test.yaml

fmt: .tools/bin/golangci-lint ## Format the Go code
	$(call in-modules,"$(TOOLS)/golangci-lint" fmt)

generate: .tools/bin/controller-gen ## Regenerate deep copies, CRDs, RBAC, the kustomize base and docs/crds.md
	"$(TOOLS)/controller-gen" object crd:allowDangerousTypes=true paths=./api/... output:crd:dir=config/crd
	"$(TOOLS)/controller-gen" rbac:roleName=shieldmesh paths=./cmd/operator paths=./internal/operator/... output:rbac:dir=config/rbac
	cp config/crd/*.yaml config/rbac/role.yaml $(CHART)/generated/
	$(HELM) template shieldmesh $(CHART) --namespace shieldmesh-system --set crds.install=false >config/operator/operator.yaml
	go run ./internal/dev/crddoc >docs/crds.md

verify: ## Regenerate and fail if that changed a file; check that the modules are tidy
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && tar -cf - $(GENERATED) | tar -xf - -C "$$before" && \
		$(MAKE) --no-print-directory generate && \
		for path in $(GENERATED); do diff -ru "$$before/$$path" $$path || exit; done
	$(call in-modules,go mod tidy -diff)

tools: .tools/bin/golangci-lint .tools/bin/regal .tools/bin/controller-gen ## Install the pinned tools into .tools/bin

.tools/bin/promtool:
	tools/promtool $@

.tools/bin/%: tools/versions.mk
	GOBIN="$(TOOLS)" go install $($*)
	@touch $@

clean: ## Remove the binaries, the tools and the downloaded Envoys and Kubernetes
	rm -rf bin dist .tools
