# `make data` fetches every public data set; `make data SETS="car adult"` fetches only those.
.PHONY: data
data:
	@$(if $(NO_INSTALL),:,sh .ci/install-packages python3 gzip ca-certificates)
	@python3 -B -m examples.public_data --into '$(PROVISO_DATA)' $(SETS)
