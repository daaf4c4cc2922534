# Clusters for each walk count and seed, each setting on its own copy of the database.
#
#     make -j4 -f experiment.mk LOG=loans.csv WALKS="5 10 20" SEEDS="1 2 3"

LOG ?= loans.csv
WALKS ?= 5 10
SEEDS ?= 1 2
SETTINGS := $(foreach walks,$(WALKS),$(foreach seed,$(SEEDS),$(walks)-$(seed)))

all: $(SETTINGS:%=results/%.tsv)

graph.db/graph.stamp: $(LOG)
	rrw build-graph $^ --db graph.db --force -q

copies/%.db/walks.stamp: graph.db/graph.stamp
	rrw backup $(@D) --db graph.db --force -q
	rrw walk --db $(@D) --walks $(word 1,$(subst -, ,$*)) --seed $(word 2,$(subst -, ,$*)) -q

results/%.tsv: copies/%.db/walks.stamp
	mkdir -p results
	rrw cluster --db $(<D) --level 0.8 > $@.part
	mv $@.part $@

.PHONY: all
.SECONDARY:
