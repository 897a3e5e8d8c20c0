PEERS_VENV ?= $(BUILD)/venv-peers

$(BUILD)/bench/learner: $(call objects,bench/learner) $(CLIENT)
	@mkdir -p $(@D)
	@$(call link,$(LIBRARY_PACKAGES) openblas) -lcsv
test: $(BUILD)/bench/learner

$(PEERS_VENV)/installed: bench/learner/requirements.txt | deps
	@echo "Installing the Python packages of $< in $(@D); with PyTorch they take several GB"
	@python3 -m venv $(@D) && $(@D)/bin/pip install --quiet -r $< && touch $@

.PHONY: bench-learner-needs
bench-learner-needs: $(BUILD)/bench/learner $(PEERS_VENV)/installed
