"""Plain-Python models of a database, which define what each kind of update means.

`apply_update` raises `ValueError` for an update that the product must reject. It may leave the
model half updated, so callers apply it to a copy.
"""

from collections import Counter, defaultdict

import reference


class Model:
    """The merges and removals, which work alike for baskets and edges.

    Attributes:
        pairs: The latest time of each (basket, period, item). Empty in a model of edges.
        anonymised_pairs: The `pairs` that the latest update anonymised.
        merge_targets: The id that each merged id was merged into.
        removed_items: The ids that later rows may not name.
    """

    def __init__(self):
        self.pairs = {}
        self.anonymised_pairs = {}
        self.merge_targets = {}
        self.removed_items = set()

    def resolve_item(self, item):
        """Return the id at the end of the merge chain that starts at `item`."""
        while item in self.merge_targets:
            item = self.merge_targets[item]
        return item

    def is_allowed(self, item):
        """Return whether an input row may name `item`."""
        return self.removed_items.isdisjoint({item, self.resolve_item(item)})

    def remap_stored_item(self, item):
        """Return the id that a stored `item` has after the merges, or None if it is removed."""
        target = self.resolve_item(item)
        return None if target in self.removed_items else target

    def update_rules(self, merge, remove, readmit=False):
        """Record the (old, new) pairs of `merge`, then remove or readmit the ids of `remove`."""
        previously_merged = set(self.merge_targets)
        for old, new in merge:
            self._add_merge(old, new)
        if readmit:
            self.removed_items -= set(remove)
        merged_items = self.merge_targets.keys() - previously_merged
        if not self.removed_items.isdisjoint(
            set(map(self.resolve_item, merged_items)) - set(remove)
        ):
            raise ValueError("the target of a merge is removed")
        if not readmit:
            self.removed_items |= set(remove) - self.merge_targets.keys()

    def _add_merge(self, old, new):
        if old in self.merge_targets:
            if self.resolve_item(old) != self.resolve_item(new):
                raise ValueError(f"{old} is already merged into another item than {new}")
        elif self.resolve_item(new) == old:
            raise ValueError(f"merging {old} into {new} forms a cycle")
        else:
            self.merge_targets[old] = new


class BasketModel(Model):
    """A database of baskets.

    Attributes:
        anonymised_sizes: The anonymised rows of each (basket, period) that also has stored ones.
        kept_weights: What anonymised rows add to the weight of each (a, b).
        kept_popularity: What they add to the popularity of each item.
        kept_items: The items that they name.
        copy_links: For each copy of the item map, its (start time, title) pairs, oldest first.
        has_anonymised_rows: Whether any row was ever anonymised.
    """

    def __init__(self, pairing_period, max_basket_size):
        super().__init__()
        self.pairing_period = pairing_period
        self.max_basket_size = max_basket_size
        self.erased_baskets = set()
        self.expiry_time = 0
        self.anonymisation_time = 0
        self.anonymised_sizes = Counter()
        self.kept_weights = Counter()
        self.kept_popularity = Counter()
        self.kept_items = set()
        self.has_anonymised_rows = False
        self.copy_links = {}

    def apply_update(
        self,
        merge=(),
        remove=(),
        forget=(),
        readmit=False,
        retract=(),
        replace=(),
        add=(),
        expiry_time=None,
        anonymisation_time=None,
        item_map=(),
        add_copies=(),
    ):
        """Apply one batch.

        Args:
            merge: (old, new) item ids.
            remove: Item ids.
            forget: Basket ids.
            readmit: Whether to allow the ids of `remove` and `forget` again instead.
            retract: (basket, item) rows.
            replace: (basket, item, time) rows that replace their baskets.
            add: (basket, item, time) rows.
            expiry_time: The Unix time before which pairs expire, or None to keep the last one.
            anonymisation_time: The Unix time before which pairs are then anonymised, or None.
            item_map: The title of each copy.
            add_copies: (basket, copy, time) rows.
        """
        self.link_copies(dict(item_map))
        add = [*add, *self.map_rows(add_copies)]
        self.update_rules(merge, remove, readmit)
        if readmit:
            self.erased_baskets -= set(forget)
        else:
            self.erased_baskets |= set(forget)
        self.expiry_time = expiry_time or self.expiry_time
        rows = list(self._select_retained_rows(retract, replace))
        for basket, item, time in [*replace, *add]:
            if self.is_allowed(item):
                rows.append((basket, self.resolve_item(item), time))
        min_time = max(self.expiry_time, self.anonymisation_time)
        self.pairs = {
            (basket, reference.compute_period(time, self.pairing_period), item): time
            for basket, item, time in sorted(rows, key=lambda row: row[2])
            if basket not in self.erased_baskets and time >= min_time
        }
        if expiry_time and not (self.pairs or self.has_anonymised_rows):
            raise ValueError(f"expiry_time {expiry_time} leaves no pair")
        self._remap_kept_sums()
        self.drop_uncounted_edges()
        self.anonymised_pairs = {}
        if anonymisation_time:
            self._anonymise_rows(max(anonymisation_time, self.anonymisation_time))
        if anonymisation_time or expiry_time or (forget and not readmit):
            stored_sets = {pair[:2] for pair in self.pairs}
            for pairing_set in self.anonymised_sizes.keys() - stored_sets:
                del self.anonymised_sizes[pairing_set]

    def link_copies(self, titles):
        """Apply the item map {copy: title}. A new title holds after the latest stored time."""
        relink_time = max(self.pairs.values(), default=0) + 1
        for copy, title in titles.items():
            links = self.copy_links.setdefault(copy, [(0, title)])
            if links[-1][1] != title:
                links.append((relink_time, title))

    def map_rows(self, rows):
        """Return the (basket, title, time) rows of the mapped (basket, copy, time) `rows`."""
        return [
            (basket, [title for start, title in self.copy_links[copy] if start <= time][-1], time)
            for basket, copy, time in rows
            if copy in self.copy_links
        ]

    def drop_uncounted_edges(self):
        """Remove the kept weights of the items that no counted basket, stored or kept, has."""
        popularity = self.compute_popularity()
        for edge in [edge for edge in self.kept_weights if not all(map(popularity.get, edge))]:
            del self.kept_weights[edge]

    def erase_rows(self, baskets, expiry_time):
        """Remove what a later update forgets or expires, which no undo brings back."""
        self.erased_baskets |= set(baskets)
        self.expiry_time = expiry_time or self.expiry_time
        self.pairs = {
            pair: time
            for pair, time in self.pairs.items()
            if pair[0] not in baskets and time >= (expiry_time or 0)
        }

    def compute_items(self):
        """Return the set of item ids."""
        return {item for _, _, item in self.pairs} | self.kept_items

    def compute_edges(self):
        """Return {(a, b): weight}, with a < b."""
        return dict(self._count_stored_rows()[0] + self.kept_weights)

    def compute_popularity(self):
        """Return {item: number of counted baskets}, without zeros."""
        return self._count_stored_rows()[1] + self.kept_popularity

    def compute_similarities(self):
        """Return the weights that the walks compare."""
        return self.compute_edges()

    def _count_stored_rows(self):
        """Return the weights and the popularity that `pairs` give."""
        sizes = Counter(pair[:2] for pair in self.pairs) + self.anonymised_sizes
        counted = [pair for pair in self.pairs if sizes[pair[:2]] <= self.max_basket_size]
        weights, _, popularity = reference.count_pairs(counted)
        return Counter(weights), Counter(popularity)

    def _anonymise_rows(self, cutoff):
        old_weights, old_popularity = self._count_stored_rows()
        self.anonymisation_time = cutoff
        self.anonymised_pairs = {pair: time for pair, time in self.pairs.items() if time < cutoff}
        for basket, period, item in self.anonymised_pairs:
            del self.pairs[basket, period, item]
            self.anonymised_sizes[basket, period] += 1
            self.kept_items.add(item)
            self.has_anonymised_rows = True
        weights, popularity = self._count_stored_rows()
        self.kept_weights += old_weights - weights
        self.kept_popularity += old_popularity - popularity

    def _remap_kept_sums(self):
        weights = Counter()
        for edge, weight in self.kept_weights.items():
            a, b = map(self.remap_stored_item, edge)
            if a and b and a != b:
                weights[min(a, b), max(a, b)] += weight
        popularity = Counter()
        for item, count in self.kept_popularity.items():
            popularity[self.remap_stored_item(item)] += count
        del popularity[None]
        self.kept_weights = weights
        self.kept_popularity = popularity
        self.kept_items = set(map(self.remap_stored_item, self.kept_items)) - {None}

    def _select_retained_rows(self, retract, replace):
        """Yield the stored rows that are not removed, retracted or replaced, after the merges."""
        retracted_pairs = {
            (basket, self.resolve_item(item)) for basket, item in retract if self.is_allowed(item)
        }
        replaced_baskets = {basket for basket, _, _ in replace}
        for (basket, _, stored_item), time in self.pairs.items():
            item = self.remap_stored_item(stored_item)
            if item and (basket, item) not in retracted_pairs and basket not in replaced_baskets:
                yield basket, item, time


class EdgeModel(Model):
    """A database of weighted edges."""

    def __init__(self, has_distances):
        super().__init__()
        self.has_distances = has_distances
        self.weights = {}

    def apply_update(self, rows, is_additive, merge=(), remove=(), retract=()):
        """Apply one batch.

        Args:
            rows: (a, b, weight) rows.
            is_additive: Whether `rows` add to the stored weights instead of replacing them.
            merge: (old, new) item ids.
            remove: Item ids.
            retract: (a, b) edges.
        """
        if is_additive and self.has_distances:
            raise ValueError("distances cannot be added")
        self.update_rules(merge, remove)
        weights = self._combine_rows(
            (self.remap_stored_item(a), self.remap_stored_item(b), weight)
            for (a, b), weight in self.weights.items()
        )
        for edge in self._resolve_input_rows((a, b, 1) for a, b in retract):
            weights.pop(edge, None)
        for edge, weight in self._resolve_input_rows(rows).items():
            total = weight + weights.get(edge, 0) if is_additive else weight
            if total < 0 or (is_additive and total != int(total)):
                raise ValueError(f"the total {total} of {edge} is negative or fractional")
            weights[edge] = total
        self.weights = {
            edge: weight for edge, weight in weights.items() if weight or self.has_distances
        }

    def compute_items(self):
        """Return the set of item ids."""
        return {item for edge in self.weights for item in edge}

    def compute_edges(self):
        """Return {(a, b): weight}, with a < b."""
        return dict(self.weights)

    def compute_similarities(self):
        """Return the weights that the walks compare: distances are negated."""
        sign = -1 if self.has_distances else 1
        return {edge: sign * weight for edge, weight in self.weights.items()}

    def _resolve_input_rows(self, rows):
        """Return {edge: weight} for the allowed input `rows`, after the merges."""
        return self._combine_rows(
            (self.resolve_item(a), self.resolve_item(b), weight)
            for a, b, weight in rows
            if self.is_allowed(a) and self.is_allowed(b)
        )

    def _combine_rows(self, rows):
        """Return one weight per edge, without self-loops and rows that name None."""
        weights_by_edge = defaultdict(list)
        for a, b, weight in rows:
            if a and b and a != b:
                weights_by_edge[min(a, b), max(a, b)].append(weight)
        return {edge: self._combine_weights(weights) for edge, weights in weights_by_edge.items()}

    def _combine_weights(self, weights):
        if self.has_distances:
            return min(weights)
        if all(weight == int(weight) for weight in weights):
            return sum(weights)
        return max(weights)
