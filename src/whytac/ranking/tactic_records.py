"""Tactic records: a template and its arguments at one state, in the form that kernels read."""

from collections.abc import Sequence

import numpy as np

from whytac.base.hashing import hash_text
from whytac.corpus.symbols import get_base_name
from whytac.tactics.templates import MAX_SLOTS, PremiseUsage, SlotKind, TemplateInstance

TACTIC_DTYPE = np.dtype(
    [
        # Text hashes. `template` is 0 for a tactic that has no template.
        ("template", np.int64),
        ("family", np.int64),
        # Hashes of the global argument as written, and of its last component; 0 without one.
        ("name", np.int64),
        ("base_name_hash", np.int64),
        # A bit for each binder of the goal that the tactic names.
        ("binder_mask", np.int32),
        ("token_count", np.int32),
        # The global's index in the `PremiseIndex`, or -1 if it is unresolved or not a lemma.
        ("lemma", np.int32),
        # [slot]: the index of a hypothesis in the context, oldest first, or -1.
        ("arguments", np.int16, MAX_SLOTS),
        # [slot]: a `SlotKind`.
        ("slots", np.int8, MAX_SLOTS),
        ("introduced_count", np.int8),
        ("usage", np.int8),
    ]
)
type TacticRecord = tuple[object, ...]

_MAX_INTRODUCED_COUNT = 99
_NO_SLOTS = (SlotKind.NONE.value,) * MAX_SLOTS
_NO_TEMPLATE_RECORD = (0, 0, 0, 0, 0, 1, -1, (-1,) * MAX_SLOTS, _NO_SLOTS, 0, PremiseUsage.OTHER)


def encode_tactic(
    instance: TemplateInstance | None, hypothesis_names: Sequence[str], texts: dict[int, str]
) -> TacticRecord:
    """Return the `TACTIC_DTYPE` fields of `instance` in a context with `hypothesis_names`.

    Adds the text of each hash in the record to `texts`.
    """
    if instance is None:
        return _NO_TEMPLATE_RECORD
    template, name_hash, base_name_hash = instance.template, 0, 0
    arguments = [-1] * MAX_SLOTS
    for slot, (kind, argument) in enumerate(zip(template.slots, instance.arguments, strict=True)):
        if kind == SlotKind.GLOBAL:
            name_hash, base_name_hash = hash_text(argument), hash_text(get_base_name(argument))
            texts[name_hash] = argument
        elif argument in hypothesis_names:
            arguments[slot] = hypothesis_names.index(argument)
    family_hash = hash_text(template.family)
    texts.setdefault(template.key, template.text)
    texts[family_hash] = template.family
    return (
        template.key,
        family_hash,
        name_hash,
        base_name_hash,
        template.binder_mask,
        template.token_count,
        -1,
        arguments,
        template.slots + _NO_SLOTS[len(template.slots) :],
        min(template.introduced_count, _MAX_INTRODUCED_COUNT),
        template.usage,
    )
