# PyTorch is installed only if the recordings will be run: EXPERIMENTS names them, or names nothing.
EXPERIMENT_NAMES := $(basename $(notdir $(wildcard bench/experiments/studies/*.py)))
EXPERIMENTS_CHOSEN := $(or $(filter $(EXPERIMENT_NAMES),$(EXPERIMENTS)),$(EXPERIMENT_NAMES))
PEERS_VENV ?= $(BUILD)/venv-peers
EXPERIMENTS_PEER := $(and $(DIRK_TEST_DATA),$(filter recordings,$(EXPERIMENTS_CHOSEN)),\
	$(if $(filter --help --report,$(EXPERIMENTS)),,$(PEERS_VENV)/installed))

.PHONY: experiments
experiments: all $(VENV)/installed $(EXPERIMENTS_PEER) ## Show that each cure of the learner works; EXPERIMENTS=--help lists the filters
	@DIRK_BUILD=$(abspath $(BUILD)) DIRK_LIBRARY=$(abspath $(BUILD))/libdirk.so PYTHONPATH=bench:client/python \
		PEERS_VENV=$(abspath $(PEERS_VENV)) $(VENV)/bin/python -m experiments $(EXPERIMENTS)
