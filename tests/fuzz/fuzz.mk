FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -O1 -g -w -fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow -fno-sanitize-recover=all

.PHONY: fuzz fuzzers fuzz-seeds
fuzz: $(FUZZ:%=fuzz-run-%) ## Fuzz each parser in FUZZ for FUZZ_SECONDS; needs clang

fuzzers: | deps
	@$(if $(DEPS),scripts/deps.sh fuzz)
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS="$(FUZZ_CFLAGS)" DEPS= $(FUZZ:%=$(FUZZ_BUILD)/fuzz_%)
fuzz-seeds: all $(VENV)/installed
	@DIRK_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(VENV)/bin/python -m fuzz.seeds $(FUZZ_BUILD)/corpus

# What a run finds stays in the corpus for the next. An input that fails is saved beside the log, which names it.
fuzz-run-%: fuzzers fuzz-seeds
	@TMPDIR=$${TMPDIR:-/dev/shm} $(FUZZ_BUILD)/fuzz_$* -max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS) -timeout=30 -artifact_prefix=$(FUZZ_BUILD)/$*- \
		$(FUZZ_BUILD)/corpus/$* 2>$(FUZZ_BUILD)/$*.log || { grep -v "^#[0-9]" $(FUZZ_BUILD)/$*.log; exit 1; }
	@echo "fuzz $*: $$(grep DONE $(FUZZ_BUILD)/$*.log)"

# The rest is for the make that `fuzzers` starts. From the archive, a target gets only what it calls.
FUZZ_SUPPORT := $(filter-out $(BUILD)/obj/tests/fuzz/fuzz_%,$(call objects,tests/fuzz))
$(BUILD)/fuzzed.a: $(FUZZ_SUPPORT) $(LIBRARY) $(call objects,client/formats)
	@rm -f $@ && $(AR) rcs $@ $^
$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/fuzzed.a
	@$(call link,) $(BUILD)/fuzzed.a -fsanitize=fuzzer $(FUZZ_LINK) $$(pkg-config --libs $(SCHEMA_PACKAGES) libcurl) -lcsv -lm
$(BUILD)/fuzz_rollout $(BUILD)/fuzz_safetensors $(BUILD)/fuzz_policy: FUZZ_LINK += -Wl,--undefined=LLVMFuzzerCustomMutator
$(BUILD)/fuzz_policy: FUZZ_LINK += -Wl,--wrap=crypto_generichash_final
$(BUILD)/fuzz_import $(BUILD)/fuzz_handover: FUZZ_LINK += -Wl,--wrap=mmap,--wrap=munmap,--wrap=madvise
$(BUILD)/fuzz_import: FUZZ_LINK += -Wl,--wrap=python_start,--wrap=frames_find
