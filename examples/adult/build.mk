# The example races Fairlearn. Where that cannot be installed, it skips the race.
example-adult: $(VENV)/.fairlearn

$(VENV)/.fairlearn: examples/adult/requirements.txt | venv
	-$(PYTHON) -m pip install -q -r $< && touch $@
