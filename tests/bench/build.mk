# `make bench` races every workload against its peers; `make bench ONLY="masks predict"` only those.
BENCH_DRIVERS := $(patsubst tests/bench/drivers/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/drivers/*.c))
BENCH_PACKAGES := time wrk dataset-fashion-mnist
THREAD_SETTINGS := OPENBLAS_NUM_THREADS OPENBLAS_CORETYPE GOTO_NUM_THREADS OMP_NUM_THREADS MKL_NUM_THREADS

.PHONY: bench bench-programs

bench-programs: $(BUILD)/proviso libraries $(BENCH_DRIVERS)

bench: bench-programs $(VENV)/.bench-peers
	@sh .ci/install-packages $(BENCH_PACKAGES)
	@env $(addprefix -u ,$(THREAD_SETTINGS)) BUILD=$(BUILD) PYTHONPATH=python $(PYTHON) -m tests.bench.run $(ONLY)

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/drivers/%.o $(ARCHIVES)
	@mkdir -p $(@D)
	@$(LINK) $^ $(LIBS) -o $@

$(VENV)/.bench-peers: tests/bench/requirements.txt $(VENV)/.test-tools
	$(PYTHON) -m pip install -q -r $<
	@touch $@
