STUDIO_VENV ?= $(BUILD)/venv-label-studio
IMITATION_VENV ?= $(BUILD)/venv-imitation

$(BUILD)/bench/load: $(call objects,bench/speed/load) $(SCHEMA) $(BUILD)/libdirk.so
	@mkdir -p $(@D)
	@$(call link,sqlite3) -L$(BUILD) -ldirk -Wl,-rpath,'$$ORIGIN/..'
test: $(BUILD)/bench/load

$(STUDIO_VENV)/installed: bench/speed/requirements-label-studio.txt | deps
	@echo "Installing the Python packages of $< in $(@D)"
	@python3 -m venv $(@D) && $(@D)/bin/pip install --quiet -r $< && touch $@

# A peer is installed only for the parts that BENCH chooses: those that it names, or else all.
SPEED_PARTS := ingest studio scale contention live turnaround learner cockpit
SPEED_NEEDS_studio := $(STUDIO_VENV)/installed
SPEED_NEEDS_turnaround := $(IMITATION_VENV)/installed
SPEED_NEEDS_learner := bench-learner-needs
SPEED_PEERS := $(if $(filter --alone --help,$(BENCH)),,\
	$(foreach part,$(or $(filter $(SPEED_PARTS),$(BENCH)),$(SPEED_PARTS)),$(SPEED_NEEDS_$(part))))

.PHONY: bench
bench: all $(BUILD)/bench/load $(VENV)/installed $(SPEED_PEERS) ## Measure speed beside the peers; BENCH=--help lists the filters
	@DIRK_BUILD=$(abspath $(BUILD)) DIRK_LIBRARY=$(abspath $(BUILD))/libdirk.so PYTHONPATH=bench:client/python \
		STUDIO_VENV=$(abspath $(STUDIO_VENV)) IMITATION_VENV=$(abspath $(IMITATION_VENV)) \
		PEERS_VENV=$(abspath $(PEERS_VENV)) $(VENV)/bin/python -m speed $(BENCH)
