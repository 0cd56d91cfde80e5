# Programs that the tests and the demo run are built once, outside the checkout.
MUSTER_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/muster
export MUSTER_CACHE

BIN := $(MUSTER_CACHE)/bin
ETCD := $(BIN)/etcd-3.7
ETCDUTL := $(BIN)/etcdutl-3.7
OLD_ETCD := $(BIN)/etcd-3.6
UNPATCHED_ETCD := $(BIN)/etcd-3.5
CURRENT_ETCD_3_5 := $(BIN)/etcd-3.5.36
CONSUL_1_8 := $(BIN)/consul-1.8
CONSUL_1_14 := $(BIN)/consul-1.14
# To build the linter takes minutes, so conda-forge's is used where it can be had.
BUILT_LINT := $(BIN)/golangci-lint
CONDA_LINT := $(MUSTER_CACHE)/conda-lint/bin/golangci-lint
LINT := $(if $(shell command -v micromamba),$(CONDA_LINT),$(BUILT_LINT))
# Its cache holds absolute paths. Shared with another checkout, it would report that one's files, which no exclusion matches.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
GENERATE := $(BIN)/oapi-codegen

# The release that the upgrade tests start from. internal/dev/testenv looks for its program under this name.
RELEASED := daf3a82

# Go starts packages in the order given, so the long ones come first, and none of them is left to run alone at the end.
E2E := ./e2e/terraform ./e2e/guest ./e2e/upkeep ./e2e/etcd ./e2e/recovery ./e2e/...
# Each of these has a quicker sibling, and so is left to `make slow`.
SLOW := LeaderFrozenAndWoken AdoptEtcdWhoseCertificate AdoptEtcdWithUserAuth ApplyThatFailsOrIsInterrupted RollWithCreateBeforeDestroy \
	RollInterruptedInAnApply RollInTheWorkspace RollUpgradesEtcd TwoEnvironments DependencyOnAnotherWorkspace MoveFromTheModules \
	DeadClusterIsGivenUp FoundingWaitsUntilUnknownTokens LaggingConsulFollower Etcd35IsFounded ShrinkByDestroying TwoDeadOfFiveAreBoth \
	GuardExampleBoots IncludeOnceBoots UnitWithItsOwnSettings MemberOutlastsALateVolume SameAddressAndWipedFolder \
	RebuildADamagedMember DependentsAndPrometheus UpdateChangesSettings
SLOW_TESTS = ^Test($(subst $(eval) ,|,$(strip $(SLOW))))
# These compute in one goroutine or run shell scripts, so the race detector has nothing to find and takes several times as long.
# What they share between goroutines is covered by the server's tests.
SEQUENTIAL := ./render ./cmd/terraform-provider-muster ./internal/dev/simulation ./docs ./internal/roster ./internal/spec ./internal/template/...
CONCURRENT = ./server ./store $(filter-out $(shell go list $(SEQUENTIAL)),$(shell go list ./... | grep -v /e2e))

.PHONY: help build install-provider dist demo check test slow chaos operations kubernetes versions images bench fuzz soak mutants lint generate validate-examples
.PHONY: test-sequential test-concurrent tools system-packages guest-root conda debian-programs released

build: ## Build bin/muster, one static binary
	CGO_ENABLED=0 go build -trimpath -o bin/muster ./cmd/muster

install-provider: ## Put the Terraform provider where Terraform and OpenTofu find it
	@scripts/provider.sh $(HOME)/.terraform.d/plugins

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

dist: ## Build the archives and packages of a release into dist/
	@scripts/dist.sh dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# With DEMO_FLAGS=-stay it keeps running at the end, for a look at the dashboard.
demo: build $(ETCD) ## Found, grow and repair a real etcd on loopback
	go build -o bin/demo ./internal/dev/demo
	@bin/demo -muster bin/muster -etcd $(ETCD) $(DEMO_FLAGS)

check: lint ## Before a commit: lint, and all but the end-to-end tests, without the race detector
	go test -p 3 $(SEQUENTIAL) $(CONCURRENT)

# With the packages in place, the guest root, which takes longest, starts beside the first builds.
# The end-to-end tests run on their own: they need both cores of a small machine. They share one build of muster.
test: system-packages ## Install the tools, lint, and run every test
	@$(MAKE) --no-print-directory -o system-packages -j3 tools lint
	@$(MAKE) --no-print-directory -j2 test-sequential test-concurrent
	MUSTER_RIG_PROGRAM='$(CURDIR)/bin/e2e' go test -short -count=1 -timeout 40m -skip '$(SLOW_TESTS)' $(E2E)

slow: tools ## Run the end-to-end tests that `make test` has no time for
	CI=true go test -short -count=1 -timeout 40m -run '$(SLOW_TESTS)' $(E2E)

test-sequential:
	go test $(SEQUENTIAL)
	go build -o bin/e2e/plain/muster ./cmd/muster
	rm -rf bin/e2e/plugins && scripts/provider.sh bin/e2e/plugins

test-concurrent:
	go test -race $(CONCURRENT)
	go build -race -o bin/e2e/race/muster ./cmd/muster

# `make test` runs the same with a few replacements. CHAOS_FLAGS=-seed=N repeats a run's choice of faults.
chaos: $(ETCD) system-packages ## Replace 100 members of a real etcd under faults
	CI=true go test -count=1 -timeout 60m -v -run TestChaos ./e2e/chaos -replacements=100 $(CHAOS_FLAGS)

# `make test` runs those of these tests that are short, each on one version of etcd.
operations: tools $(CONSUL_1_8) ## Update, defragment, rotate, rebuild and recover real clusters, killing the service at each step
	@scripts/conda.sh $(MUSTER_CACHE)/conda-s3 seaweedfs
	CI=true go test -count=1 -timeout 30m ./e2e/upkeep
	CI=true go test -count=1 -timeout 30m -run 'UnderSystemd|KeyIsRotated' ./e2e/guest ./e2e/replicas
	CI=true go test -count=1 -run QuickStart ./docs -whole

# Not part of `make test`: it boots eleven machines. They have no network, so the provider's modules are fetched first.
kubernetes: guest-root conda $(OLD_ETCD) ## Boot the Kubernetes example with the real kubeadm, and replace all of its etcd
	@scripts/conda.sh $(MUSTER_CACHE)/conda-kubernetes 'kubernetes-server=1.34.3 kubernetes-client=1.34.3'
	go mod download
	CI=true go test -count=1 -timeout 30m -v ./e2e/kubernetes

# Not part of `make test`: the first two take minutes to build.
versions: tools $(CURRENT_ETCD_3_5) $(CONSUL_1_14) ## Run each end-to-end test on every etcd, Consul, Terraform and OpenTofu
	CI=true go test -count=1 -timeout 60m ./e2e/terraform ./e2e/etcd ./e2e/recovery
	CI=true MUSTER_TEST_ETCD=3.5.36 go test -count=1 -timeout 30m ./e2e/etcd
	CI=true MUSTER_TEST_CONSUL=1.14 go test -count=1 -timeout 30m ./e2e/consul
	CI=true MUSTER_TEST_CONSUL=1.14 go test -count=1 -timeout 30m -p 1 -run 'RealConsul|ConsulIsFounded' ./render ./e2e/guest

# Not part of `make test`, which boots the same cloud-init without a kernel.
images: guest-root debian-programs ## Boot Debian 12 and 13 under QEMU
	@scripts/system-packages.sh qemu-system-x86_64:qemu-system-x86 debugfs:e2fsprogs
	@for release in bookworm trixie; do scripts/vm-image.sh $(MUSTER_CACHE)/image-$$release $$release || exit; done
	CI=true MUSTER_TEST_IMAGES=true go test -count=1 -timeout 120m -v -run TestImages ./e2e/guest

bench: build $(ETCD) ## Measure the rows of docs/performance.md
	CGO_ENABLED=0 go build -o bin/ ./internal/dev/bench/...
	@bin/bench -etcd $(ETCD) $(BENCH_FLAGS)

# `go test` runs only the seeds. An input that fails is saved under testdata/fuzz, and is a seed from then on.
FUZZ ?= .
FUZZ_TIME ?= 10s
fuzz: ## Fuzz each parser for FUZZ_TIME, or those whose target matches FUZZ
	@grep -rHoE --include='*_test.go' '^func Fuzz[A-Za-z]+' . | sed 's/:func / /' | grep -E '$(FUZZ)' | sort | while read -r file target; do \
		echo "$$target in $${file%/*}"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 2s "$${file%/*}" || exit 1; \
	done

soak: ## Run a million simulated schedules of faults
	go test -count=1 -timeout 0 -v -run Schedules ./internal/dev/simulation -schedules 1000000

mutants: ## Check that the simulation notices each broken rule
	@go run ./internal/dev/simulation/mutate $(MUTANTS)

lint: $(LINT) $(GENERATE) ## Run go vet and golangci-lint, and check that internal/api is current
	go vet -tags awsprovider ./...
	$(LINT) run
	$(GENERATE) -config internal/api/generate.yaml openapi.yaml | diff -u internal/api/api.gen.go - \
		|| { echo "internal/api is out of date: run make generate"; exit 1; }

generate: $(GENERATE) ## Write internal/api from openapi.yaml, and the provider's reference from its schema
	$(GENERATE) -config internal/api/generate.yaml -o internal/api/api.gen.go openapi.yaml
	go test ./cmd/terraform-provider-muster -run Reference -rewrite

tools: guest-root conda debian-programs released $(ETCD) $(ETCDUTL) $(OLD_ETCD) $(UNPATCHED_ETCD) ## Install all that the tests run, which is the five below and etcd

system-packages: ## Install the Debian packages that the tests need
	@scripts/system-packages.sh

guest-root: system-packages ## Build the Debian root that guests boot from
	@scripts/guest-root.sh $(MUSTER_CACHE)/guest-root

conda: ## Install Terraform, OpenTofu, Consul and an old etcd from conda-forge
	@scripts/conda.sh $(MUSTER_CACHE)/conda
	@scripts/conda.sh $(MUSTER_CACHE)/conda-consul consul
	@scripts/conda.sh $(MUSTER_CACHE)/conda-etcd-3.3 etcd=3.3

released: ## Build the release that the upgrade tests start from
	@scripts/released.sh $(RELEASED) $(BIN)/muster-$(RELEASED)

# After system-packages, so that only one of them has apt at a time.
debian-programs: system-packages ## Unpack Debian's ignition, etcdctl, promtool and Prometheus
	@scripts/debian-program.sh ignition ignition $(BIN)/ignition
	@scripts/debian-program.sh etcd-client etcdctl $(BIN)/etcdctl-3.4
	@scripts/debian-program.sh 'promtool prometheus' promtool $(BIN)/promtool
	@scripts/debian-program.sh prometheus prometheus $(BIN)/prometheus

# Not part of `make test`: the AWS provider is a download of 300 MB.
validate-examples: conda ## Validate the AWS examples with the real provider
	@scripts/conda.sh $(MUSTER_CACHE)/conda-aws terraform-provider-aws
	MUSTER_AWS_PLUGINS=$(MUSTER_CACHE)/conda-aws/plugins go test -count=1 -tags awsprovider -run TestAWSExamplesAreValid ./e2e/terraform

$(ETCD): tools/etcd/go.mod
	go build -C tools/etcd -o $@ go.etcd.io/etcd/server/v3

$(ETCDUTL): tools/etcd/go.mod
	go build -C tools/etcd -o $@ go.etcd.io/etcd/etcdutl/v3

$(OLD_ETCD): tools/etcd-3.6/go.mod
	go build -C tools/etcd-3.6 -o $@ go.etcd.io/etcd/server/v3

# Keep this one at 3.5.16: the tests need a release from which 3.6 cannot be reached safely.
$(UNPATCHED_ETCD): tools/etcd-3.5/go.mod
	go build -C tools/etcd-3.5 -o $@ go.etcd.io/etcd/server/v3

$(CURRENT_ETCD_3_5): tools/etcd-3.5-latest/go.mod
	go build -C tools/etcd-3.5-latest -o $@ go.etcd.io/etcd/server/v3

# The release after conda-forge's, to upgrade to. Its x/net reaches into the runtime, which today's linker refuses by default.
$(CONSUL_1_8): tools/consul-1.8/go.mod
	go build -C tools/consul-1.8 -ldflags=-checklinkname=0 -o $@ github.com/hashicorp/consul

$(CONSUL_1_14): tools/consul-1.14/go.mod
	go build -C tools/consul-1.14 -o $@ github.com/hashicorp/consul

$(CONDA_LINT):
	@scripts/conda.sh $(MUSTER_CACHE)/conda-lint golangci-lint=2.12.2

$(BUILT_LINT): tools/lint/go.mod
	go build -C tools/lint -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

$(GENERATE): tools/generate/go.mod
	go build -C tools/generate -o $@ github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen
