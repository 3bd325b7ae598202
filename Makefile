# Needs only Python 3.11+, pip and make. Everything else is installed into .venv and .tools.
PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
CONDA_INSTALL := $(UV) run --quiet --isolated --no-project --python $(PYTHON) --with py-rattler scripts/conda_install.py
export PATH := $(PATH):$(CURDIR)/.tools/redis/bin:$(CURDIR)/.tools/valkey/bin:$(CURDIR)/.tools/node/bin

# A first start installs Redis while it installs the Python packages.
ifeq ($(filter-out run demo,$(MAKECMDGOALS)),)
MAKEFLAGS += -j2
endif

.PHONY: run demo test test-fast test-uncompiled lint openapi protobuf bench-setup redis valkey kubernetes node runtime development

run: runtime redis
	@exec $(BIN)/amiss serve

demo: runtime redis
	@exec $(BIN)/amiss demo

# In CI, a test fails if it lacks a program. Elsewhere it is skipped.
# Many tests wait for a server, so it takes four processes to keep two cores busy.
test: development redis $(if $(CI),kubernetes node)
	$(BIN)/amiss compile
	$(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder

# The maths, readers, engine and store, less the slowest fits. They need no browser.
test-fast: development redis
	$(BIN)/amiss compile
	$(BIN)/pytest -n 2 --dist loadfile service tests/test_imports.py tests/test_settings.py tests/store tests/records \
		tests/engine tests/maths --ignore tests/maths/training --ignore tests/maths/test_compiling.py \
		--ignore tests/maths/isodata/test_counting.py --ignore tests/maths/model/test_calibration.py

# The detector's shorter tests, with the compiler off.
test-uncompiled: development
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -n 2 -p tests.support.uncompiled tests/maths/detector

lint: development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

openapi: runtime
	$(BIN)/amiss openapi > openapi.yaml
	$(BIN)/amiss schema > deploy/streams/schema.json

protobuf: development
	$(BIN)/python -m grpc_tools.protoc -Iservice --python_out=service --pyi_out=service $$(find service -name '*.proto')

# MLServer pins other versions of FastAPI and uvicorn, so it gets an environment of its own.
bench-setup: $(UV) redis
	$(UV) sync --quiet --frozen --inexact --python $(PYTHON) --all-groups
	$(UV) venv --quiet --allow-existing --python $(BIN)/python .tools/mlserver
	$(UV) pip install --quiet --python .tools/mlserver mlserver==1.7.1 mlserver-sklearn==1.7.1 httptools \
		scikit-learn==$$($(BIN)/python -c 'import sklearn; print(sklearn.__version__)')

runtime: $(UV)
	@$(UV) sync --quiet --frozen --inexact --python $(PYTHON) --no-dev

development: $(UV)
	@$(UV) sync --quiet --frozen --inexact --python $(PYTHON)

redis: $(UV)
	@CONDA_INSTALL="$(CONDA_INSTALL)" sh scripts/get-redis.sh $(MAKECMDGOALS)

# With Valkey there too, the tests run against both.
valkey: $(UV)
	@test -x .tools/valkey/bin/valkey-server || $(CONDA_INSTALL) .tools/valkey valkey-server

# For the tests of the Helm chart: helm, and an API server to install it in.
kubernetes: $(UV)
	@test -x .tools/kubernetes/bin/helm || $(CONDA_INSTALL) .tools/kubernetes kubernetes-helm kubernetes-server etcd

# For the test of OpenTelemetry's Node SDK.
node: $(UV)
	@command -v npm > /dev/null || $(CONDA_INSTALL) .tools/node nodejs
	@cd tests/integrations/node && npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts

$(UV):
	@echo "Installing uv into .tools, and Amiss's locked dependencies into .venv."
	@$(PYTHON) -m pip install --quiet --root-user-action=ignore --target .tools/uv 'uv>=0.9,<1'
