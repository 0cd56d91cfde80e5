# Programs that the tests and the demo run are built once, outside the checkout.
MUSTER_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/muster
export MUSTER_CACHE

BIN := $(MUSTER_CACHE)/bin
ETCD := $(BIN)/etcd-3.7
ETCDUTL := $(BIN)/etcdutl-3.7
OLD_ETCD := $(BIN)/etcd-3.6
UNPATCHED_ETCD := $(BIN)/etcd-3.5
LINT := $(BIN)/golangci-lint
GENERATE := $(BIN)/oapi-codegen

# The release that the upgrade tests start from. internal/dev/testenv looks for its program under this name.
RELEASED := daf3a82

.PHONY: build dist demo test chaos bench soak mutants lint generate validate-examples
.PHONY: tools system-packages guest-root conda debian-programs released

build:
	CGO_ENABLED=0 go build -trimpath -o bin/muster ./cmd/muster

dist:
	@scripts/dist.sh dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# With DEMO_FLAGS=-stay it keeps running at the end, for a look at the dashboard.
demo: build $(ETCD)
	go build -o bin/demo ./internal/dev/demo
	@bin/demo -muster bin/muster -etcd $(ETCD) $(DEMO_FLAGS)

# The end-to-end tests run on their own: they need both cores of a small machine.
test:
	@$(MAKE) --no-print-directory -j3 tools lint
	go test -race $$(go list ./... | grep -v /e2e)
	go test -count=1 -timeout 40m ./e2e/...

# `make test` runs the same with a few replacements. CHAOS_FLAGS=-seed=N repeats a run's choice of faults.
chaos: $(ETCD) system-packages
	CI=true go test -count=1 -timeout 60m -v -run TestChaos ./e2e/chaos -replacements=100 $(CHAOS_FLAGS)

bench: build $(ETCD)
	CGO_ENABLED=0 go build -o bin/ ./internal/dev/bench/...
	@bin/bench -etcd $(ETCD) $(BENCH_FLAGS)

soak:
	go test -count=1 -timeout 0 -v -run Schedules ./internal/dev/simulation -schedules 1000000

mutants:
	@go run ./internal/dev/simulation/mutate $(MUTANTS)

lint: $(LINT) $(GENERATE)
	go vet -tags awsprovider ./...
	$(LINT) run
	$(GENERATE) -config internal/api/generate.yaml openapi.yaml | diff -u internal/api/api.gen.go - \
		|| { echo "internal/api is out of date: run make generate"; exit 1; }

generate: $(GENERATE)
	$(GENERATE) -config internal/api/generate.yaml -o internal/api/api.gen.go openapi.yaml

tools: guest-root conda debian-programs released $(ETCD) $(ETCDUTL) $(OLD_ETCD) $(UNPATCHED_ETCD)

system-packages:
	@scripts/system-packages.sh

guest-root: system-packages
	@scripts/guest-root.sh $(MUSTER_CACHE)/guest-root

conda:
	@scripts/conda.sh $(MUSTER_CACHE)/conda
	@scripts/conda.sh $(MUSTER_CACHE)/conda-consul consul
	@scripts/conda.sh $(MUSTER_CACHE)/conda-etcd-3.3 etcd=3.3

released:
	@scripts/released.sh $(RELEASED) $(BIN)/muster-$(RELEASED)

# After system-packages, so that only one of them has apt at a time.
debian-programs: system-packages
	@scripts/debian-program.sh ignition ignition $(BIN)/ignition
	@scripts/debian-program.sh etcd-client etcdctl $(BIN)/etcdctl-3.4
	@scripts/debian-program.sh 'promtool prometheus' promtool $(BIN)/promtool

# Not part of `make test`: the AWS provider is a download of 300 MB.
validate-examples: conda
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

$(LINT): tools/lint/go.mod
	go build -C tools/lint -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

$(GENERATE): tools/generate/go.mod
	go build -C tools/generate -o $@ github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen
