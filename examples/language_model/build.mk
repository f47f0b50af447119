example-language_model: libraries $(VENV)/.heavy-tools
