# What `make` installs goes here, outside the checkout.
export HEADRACE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/headrace
export PATH := $(PATH):$(HEADRACE_CACHE)/bin:$(HEADRACE_CACHE)/tools/bin
export AWS_EC2_METADATA_DISABLED := true

VENV := $(HEADRACE_CACHE)/venv
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Without DWARF the link takes half as long.
LDFLAGS := -w -X headrace.dev/headrace/cli.version=$(VERSION)
# Tests on real files need the folder that HEADRACE_CORPUS names.
SKIP := $(if $(HEADRACE_CORPUS),,-skip TestCorpus)

.PHONY: build bin/headrace libraries demo test-packages tools test test-ffmpeg-latest lint generate check-generated

build: bin/headrace

libraries:
	@hack/packages.sh hack/packages.txt

# Go knows what is out of date.
bin/headrace: libraries
	go build -ldflags='$(LDFLAGS)' -o $@ ./cmd/headrace

demo: bin/headrace
	@hack/venv.sh $(VENV) hack/requirements-demo.txt
	examples/demo/make-media.sh
	HEADRACE_PYTHON=$(VENV)/bin/python bin/headrace run examples/demo/pipeline.yaml
	bin/headrace show examples/demo/pipeline.yaml

test-packages: libraries
	@hack/packages.sh hack/packages-test.txt
	@hack/venv.sh $(VENV) hack/requirements.txt

tools:
	hack/tools.sh

# The longest package starts first. lint runs vet.
test: bin/headrace test-packages tools
	HEADRACE_PYTHON=$(VENV)/bin/python go test -vet=off -parallel 3 -timeout 30m $(SKIP) ./test ./...

test-ffmpeg-latest: libraries
	@hack/venv.sh $(VENV) hack/requirements.txt
	HEADRACE_PYTHON=$(VENV)/bin/python hack/ffmpeg-latest.sh $(SKIP)

lint: libraries
	@hack/venv.sh $(VENV) hack/requirements.txt
	hack/lint.sh $(VENV)

generate:
	hack/generate.sh

check-generated: generate
	@git diff --exit-code && test -z "$$(git ls-files --others --exclude-standard)" || \
		{ echo 'generated files are out of date: run `make generate` and commit' >&2; exit 1; }

# Releases and clusters. These build Linux programs for the machine's own processor.
OPERATOR_IMAGE ?= headrace-operator:dev
RUNNER_IMAGE ?= headrace-runner:dev

.PHONY: bundle operator dist images manifest e2e-parts e2e e2e-slow bench-operator

bundle: bin/headrace
	@test -x $(VENV)/bin/uv || hack/venv.sh $(VENV) hack/requirements-demo.txt
	hack/bundle.sh bin/headrace $(VENV)/bin/uv dist/headrace

dist: bundle
	tar -C dist -czf dist/headrace-$(VERSION)-linux-$(shell go env GOARCH).tar.gz headrace

# Static by its link, since CGO_ENABLED=0 would compile the Kubernetes libraries again.
# The linker warns of C library look-ups, which the operator never makes.
operator:
	go build -ldflags='-s -w -linkmode=external -extldflags=-static' -o dist/operator/headrace-operator ./cmd/headrace-operator

images: bundle operator
	hack/images.sh $(OPERATOR_IMAGE) $(RUNNER_IMAGE)

manifest:
	@hack/tools.sh helm
	@mkdir -p dist
	hack/manifest.sh --set operator.image=$(OPERATOR_IMAGE),runner.image=$(RUNNER_IMAGE) >dist/install.yaml

e2e-parts: bundle operator
	@hack/packages.sh hack/packages-test.txt
	@hack/venv.sh $(VENV) hack/requirements.txt
	hack/tools.sh minio helm kubectl
	go test -c -tags e2e -ldflags=-w -o dist/e2e.test ./e2e

e2e:
	hack/e2e.sh -test.skip='^TestSlow$(if $(HEADRACE_CORPUS),,|^TestCorpus)'

e2e-slow:
	hack/e2e.sh -test.run='^TestSlow' -nodes=3

bench-operator: operator bin/bench/severity
	hack/tools.sh
	go test -run '^$$' -bench . -benchtime 1x ./controllers
	hack/e2e.sh -test.run='^$$' -test.bench='$(BENCH)' -test.benchtime=1x

# For example: make bench BENCH='headline/photos|tables' BENCH_FLAGS='-repeats 5'
BENCH ?= .
BENCH_VENV := $(HEADRACE_CACHE)/bench-venv
MODELS_VENV := $(HEADRACE_CACHE)/models-venv
.PHONY: bin/bench/severity bench bench-models bench-parts gpu-check test-models

bin/bench/severity:
	CGO_ENABLED=0 go build -o $@ ./bench/severity

# The peers run in a network namespace that has only loopback.
bench: bin/headrace bin/bench/severity
	@hack/packages.sh hack/packages-test.txt
	@hack/venv.sh $(BENCH_VENV) hack/requirements-bench.txt
	@hack/tools.sh minio
	HEADRACE_PYTHON=$(BENCH_VENV)/bin/python go test -exec 'unshare -rn' -run '^$$' -bench 'Workloads/$(subst |,|Workloads/,$(BENCH))' -benchtime 1x -timeout 0 ./bench $(BENCH_FLAGS)
	$(if $(filter .,$(BENCH)),$(MAKE) bench-parts)

# The ledger, batch sizing, the measures beside NumPy and OpenCV, and decoding beside the codec alone.
bench-parts: libraries
	@hack/venv.sh $(VENV) hack/requirements.txt
	go test -p 1 -run '^$$' -bench . -benchtime 1x ./runner/ledger ./udf/sizing
	HEADRACE_PYTHON=$(VENV)/bin/python go test -p 1 -run '^$$' -bench . ./media/measure $(if $(HEADRACE_CORPUS),./media)

# This downloads ResNet, Whisper and DETR from Hugging Face.
bench-models:
	@hack/venv.sh $(MODELS_VENV) hack/requirements-models.txt
	$(MODELS_VENV)/bin/python bench/python/real_models.py
	HF_HUB_OFFLINE=1 $(MAKE) bench BENCH=models BENCH_VENV=$(MODELS_VENV) BENCH_FLAGS='-models -limit 10m $(BENCH_FLAGS)'

# bin/gpu-check can be copied to any machine whose Python has PyTorch and pyarrow.
gpu-check:
	CGO_ENABLED=0 go build -ldflags='-s -w' -o bin/gpu-check ./hack/gpucheck
	@hack/venv.sh $(MODELS_VENV) hack/requirements-models.txt
	HEADRACE_PYTHON=$(MODELS_VENV)/bin/python bin/gpu-check $(GPU_CHECK_FLAGS)

# This downloads ResNet and Whisper from Hugging Face, and reads HEADRACE_CORPUS.
test-models: bin/headrace
	@hack/venv.sh $(MODELS_VENV) hack/requirements-models.txt
	HEADRACE_PYTHON=$(MODELS_VENV)/bin/python go test -count 1 -timeout 30m -tags models ./test/models
