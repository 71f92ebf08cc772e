"""The modules of the standard library that may provide a name."""

import functools
import re
from collections import defaultdict

from whytac.base.errors import WhytacError
from whytac.coq.project import installation
from whytac.search.missing_imports import SOLVER_MODULES
from whytac.tactics.lexer import NAME_PATTERN

# What no source declares by name, and tactics that users do not import from where they are defined.
_MODULES_BY_TACTIC = {
    **{tactic: (module,) for tactic, module in SOLVER_MODULES.items()},
    "nra": ("Lra",),
    **dict.fromkeys(("ring", "ring_simplify"), ("Ring", "Arith", "ZArith")),
    **dict.fromkeys(("field", "field_simplify"), ("Field",)),
    "btauto": ("Btauto",),
    "extensionality": ("FunctionalExtensionality",),
    "functional": ("FunInd",),
}
# Functors generate the lemmas of these modules, so no source declares them.
_MODULES_BY_QUALIFIER = {"Nat": "Arith", "Z": "ZArith", "N": "NArith", "Pos": "PArith"}
# The directories with a module of the same name that exports most of them, the commonest first.
_UMBRELLA_DIRECTORIES = ("Arith", "ZArith", "NArith", "PArith", "QArith", "Reals")
_COMMON_MODULES = ("List", "Bool", "Arith", "Permutation", "ZArith", "Setoid", "Program.Equality")
_DECLARATION = re.compile(
    r"(?:Lemma|Theorem|Corollary|Fact|Proposition|Remark|Axiom|Definition|Fixpoint|Inductive"
    rf"|Notation|Abbreviation|Ltac) +({NAME_PATTERN})|\| *({NAME_PATTERN})[\w' ]*:(?![:=])"
)
_MAX_MODULES = 3


@functools.cache
def _index_declarations() -> dict[str, list[str]]:
    """Return the modules to import for each name in the standard library's sources, if any."""
    modules = defaultdict[str, list[str]](list)
    try:
        paths = sorted(installation.find_installation().find_standard_library().glob("*/*.v"))
    except WhytacError:
        return {}
    for path in paths:
        umbrella = [path.parent.name] * (path.parent.name in _UMBRELLA_DIRECTORIES)
        for names in _DECLARATION.findall(path.read_text("utf-8", "replace")):
            modules["".join(names)] += [*umbrella, path.stem]
    return modules


def is_common_module(module: str) -> bool:
    """Return whether `module` is one that users commonly import, for its tactics or its lemmas."""
    tactic_modules = (name for names in _MODULES_BY_TACTIC.values() for name in names)
    return module in (*_COMMON_MODULES, *_UMBRELLA_DIRECTORIES, *tactic_modules)


def list_providing_modules(name: str) -> list[str]:
    """Return a few modules whose import may bind the tactic or global `name`, the best first."""
    if name in _MODULES_BY_TACTIC:
        return [*_MODULES_BY_TACTIC[name]]
    *qualifiers, base_name = name.split(".")
    if qualifiers and qualifiers[-1] in _MODULES_BY_QUALIFIER:
        return [_MODULES_BY_QUALIFIER[qualifiers[-1]]]
    modules = dict.fromkeys(_index_declarations().get(base_name, ()))
    preferred = [module for module in (*qualifiers, *_COMMON_MODULES) if module in modules]
    return [*dict.fromkeys([*preferred, *modules])][:_MAX_MODULES]
