"""What an update is asked to do."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal, get_args

from rrw_cli.errors import InputError, UsageError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.inputs.sources import Source, Sources, list_sources
from rrw_cli.messages import Operation, Parameter
from rrw_cli.store.metadata import BasketScope, GraphSettings, Period

type SourceField = Literal[
    "merge_items", "remove_items", "forget_baskets", "retract", "replace_baskets", "add", "item_map"
]

_SOURCE_FIELDS = get_args(SourceField.__value__)


def validate_marc_fields(has_item_map: bool, id_field: str | None, copy_field: str | None) -> None:
    """Refuse `id_field` and `copy_field` unless the operation `has_item_map`."""
    if (id_field or copy_field) and not has_item_map:
        name = "id_field" if id_field else "copy_field"
        raise UsageError(t"{Parameter(name)} goes with {Parameter('item_map')}.")


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The inputs and options of one update. The first six fields apply in their order.

    Each of those, and `item_map`, takes a path, in-memory data, or a list of several inputs.

    Attributes:
        merge_items: Rows of (old id, new id).
        remove_items: Ids of items to remove, and to skip in later inputs.
        forget_baskets: Ids of baskets or persons to erase, and to skip in later inputs.
        retract: Pairs or edges to remove.
        replace_baskets: The whole new content of each basket that they name.
        add: New baskets or edges.
        item_map: Rows of (copy id, title id), or MARC records with holdings. They extend the stored
            map, through which the items of this and later updates are looked up.
        id_field: The MARC field of the title id in `item_map`, such as `999$c`.
        copy_field: The MARC field of the copy id, such as `952$9`. By default it is the barcode.
        expire_before: Removes older pairs: a date such as `2026-01-31`, or an age such as `90d`,
            `24m` or `2y`. A `date` or `datetime` is in UTC unless it has a time zone.
        anonymise_before: Last of all, erases older pairs but keeps what they add to the results.
            It is a date or an age, like `expire_before`.
        readmit: Whether to stop skipping the ids of `remove_items` and `forget_baskets` instead.
        forget_as: Whether the ids of `forget_baskets` name baskets or persons. By default each
            names whichever it matches.
        weights: Whether edges add to the stored weights or replace them. By default their form
            decides.
        batch_id: Makes an input count although equal content was applied before.
        options: Input options that override those of the build.
        basket_scope: Overrides the setting of the build, for this update.
        sum_repeats: Overrides the setting of the build, for this update.
        max_basket: If given, it must equal the setting of the build.
        per: If given, it must equal the setting of the build.
    """

    merge_items: Sources = ()
    remove_items: Sources = ()
    forget_baskets: Sources = ()
    retract: Sources = ()
    replace_baskets: Sources = ()
    add: Sources = ()
    item_map: Sources = ()
    id_field: str | None = None
    copy_field: str | None = None
    expire_before: str | date | None = None
    anonymise_before: str | date | None = None
    readmit: bool = False
    forget_as: Literal["basket", "person"] | None = None
    weights: Literal["add", "set"] | None = None
    batch_id: str = ""
    options: InputOptions = field(default_factory=InputOptions)
    basket_scope: BasketScope | None = None
    sum_repeats: bool | None = None
    max_basket: int | None = None
    per: Period | None = None

    def __post_init__(self) -> None:
        for name in _SOURCE_FIELDS:
            object.__setattr__(self, name, list_sources(getattr(self, name), name))

    def get_cutoff(self, field_name: Literal["expire_before", "anonymise_before"]) -> str:
        """Return the field `field_name` as text, which is empty if it is not given."""
        cutoff: str | date | None = getattr(self, field_name)
        return cutoff.isoformat() if isinstance(cutoff, date) else cutoff or ""

    @property
    def is_empty(self) -> bool:
        """Whether the batch asks for nothing at all."""
        has_sources = any(map(self.get_sources, _SOURCE_FIELDS))
        has_cutoff = self.expire_before or self.anonymise_before
        return not (has_sources or has_cutoff or self.options.anonymous)

    def get_sources(self, field_name: SourceField) -> list[Source]:
        """Return the inputs of the field `field_name`."""
        return list(getattr(self, field_name))

    def validate_settings(self, settings: GraphSettings) -> None:
        """Refuse the parts of the batch that do not apply to a database with `settings`."""
        self._validate_source_kind(settings)
        validate_marc_fields(bool(self.item_map), self.id_field, self.copy_field)
        replacement = Operation("build_graph", Parameter("force", True))
        if self.max_basket not in {None, settings.max_basket_size}:
            raise UsageError(
                t"{Parameter('max_basket')} is {self.max_basket}, but the database was built with "
                t"{settings.max_basket_size}. Omit it, or change it with "
                t"{Operation('rebuild', Parameter('max_basket', self.max_basket))}."
            )
        if self.per not in {None, settings.pairing_period}:
            raise UsageError(t"{Parameter('per')} is fixed by the build. Use {replacement}.")
        if self.options.form == "vectors":
            raise UsageError(t"vectors only build. Run {replacement} on all the points.")
        if self.options.distance not in {None, settings.is_distance}:
            raise UsageError(t"{Parameter('distance')} is fixed by the build. Use {replacement}.")
        if (self.expire_before or self.anonymise_before) and not settings.has_times:
            verb = "expire" if self.expire_before else "anonymise"
            raise InputError(
                t"this database has no times to {verb} by. Build it with {Parameter('time_col')}."
            )
        if self.readmit and not (self.remove_items or self.forget_baskets):
            raise UsageError(
                t"{Parameter('readmit')} goes with {Parameter('remove_items')} or "
                t"{Parameter('forget_baskets')}."
            )
        if self.forget_baskets and settings.basket_scope == "file" and not settings.has_persons:
            raise UsageError(
                t"with {Parameter('basket_scope', 'file')}, a basket id names no basket to forget."
            )

    def _validate_source_kind(self, settings: GraphSettings) -> None:
        if settings.source_kind == "baskets":
            unsupported = {
                Parameter("weights", self.weights): self.weights,
                Parameter("sum_repeats"): self.sum_repeats,
            }
        else:
            unsupported = {
                Parameter("forget_baskets"): bool(self.forget_baskets),
                Parameter("replace_baskets"): bool(self.replace_baskets),
                Parameter("item_map"): bool(self.item_map),
                Parameter("anonymise_before"): bool(self.anonymise_before),
            }
        for parameter, is_given in unsupported.items():
            if is_given:
                raise UsageError(
                    t"{parameter} cannot be used here: this database holds {settings.source_kind}."
                )
