MODULES = resowner_micro

PG_CONFIG ?= pg_config
include $(shell $(PG_CONFIG) --pgxs)
