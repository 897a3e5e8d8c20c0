FAULTS ?= full
FAULT_TESTS := tests/faults tests/web/test_troubled_workers.py \
	$(patsubst %,tests/service/test_%.py,startup backup check erasure prune spool)
THREAD_TESTS := tests/faults/test_threads.py tests/faults/test_kills.py \
	$(if $(filter full,$(FAULTS)),$(patsubst %,tests/service/test_%.py,claims jobs backup prune libdirk spool))
THREAD_BUILD := $(BUILD)/threads

.PHONY: test-faults test-threads test-threads-here
test-faults: all $(VENV)/installed ## Kill, fail and fuzz everything; FAULTS=ci does less
	DIRK_FAULTS=$(FAULTS) $(PYTEST) --timeout=1200 $(FAULT_TESTS)
	@$(MAKE) test-threads
	@$(MAKE) fuzz $(if $(filter full,$(FAULTS)),FUZZ_SECONDS=20,FUZZ_SECONDS=3 FUZZ_FLAGS=-seed=1)

test-threads: $(VENV)/installed ## Run the server, workers and robots under ThreadSanitizer
	@$(MAKE) BUILD=$(THREAD_BUILD) VENV=$(VENV) CFLAGS="-O1 -g -fsanitize=thread" test-threads-here

# Each process writes its reports to a file, so that those of a killed one count too. ThreadSanitizer cannot find room
# for its tables on kernels that place mappings very randomly, which setarch turns off.
test-threads-here: all
	@rm -f $(BUILD)/race.*
	@TSAN_OPTIONS="log_path=$(abspath $(BUILD))/race" \
		$(patsubst $(VENV)/%,setarch -R $(VENV)/%,$(PYTEST)) --timeout=1200 $(THREAD_TESTS); \
		status=$$?; ! cat $(BUILD)/race.* 2>/dev/null && exit $$status
