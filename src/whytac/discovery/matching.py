"""Finding, matching and replacing the subterms of a goal."""

import functools
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from whytac.refuting import terms
from whytac.refuting.terms import Term

type Substitution = Mapping[Term, Term]

_CACHED_TERM_COUNT = 2**13


def _list_operands(term: Term) -> tuple[Term, ...]:
    """Return the children of `term` that tactics can rewrite."""
    if term.kind == "match":
        return term.children[0], *(branch.children[1] for branch in term.children[2:])
    if term.kind == "fun":
        return term.children[2:]
    return term.children[1:] if term.kind in ("app", "forall") else ()


def is_closed(term: Term) -> bool:
    """Return whether each free variable of `term` is one of the goal's context."""
    return all(terms.is_local(variable.text) for variable in terms.list_variables(term))


@functools.lru_cache(maxsize=_CACHED_TERM_COUNT)
def list_occurrences(term: Term) -> tuple[Term, ...]:
    """Return `term` and its descendants in preorder, with repeats, as far as they are closed."""
    inner = (item for operand in _list_operands(term) for item in list_occurrences(operand))
    return (term, *inner) if is_closed(term) else tuple(inner)


def list_subterms(roots: Iterable[Term]) -> list[Term]:
    """Return the distinct closed subterms of `roots`, in preorder."""
    return list(dict.fromkeys(item for root in roots for item in list_occurrences(root)))


def has_match(term: Term) -> bool:
    """Return whether `term` shows a `match`."""
    return any(item.kind == "match" for item in terms.iterate_subterms(term))


def replace_occurrences(term: Term, old: Term, get_new: Callable[[], Term]) -> Term:
    """Return `term` with each occurrence of `old`, in preorder, replaced by `get_new()`."""
    if term == old:
        return get_new()
    if old not in list_occurrences(term):
        return term
    replace = functools.partial(replace_occurrences, old=old, get_new=get_new)
    first, *others = term.children
    if term.kind == "fun":
        return Term("fun", (*term.children[:2], replace(term.children[2])))
    if term.kind != "match":
        return Term(term.kind, (first, *map(replace, others)))
    scrutinee, (clause, *branches) = replace(first), others
    cases = [Term("sequence", (item.children[0], replace(item.children[1]))) for item in branches]
    return Term("match", (scrutinee, clause, *cases))


def substitute_variables(term: Term, values: Substitution) -> Term:
    """Return `term` with each variable in `values` replaced."""
    return terms.substitute_names(term, {variable.text: item for variable, item in values.items()})


def match_term(
    pattern: Term, term: Term, variables: Container[Term], values: Substitution | None = None
) -> dict[Term, Term] | None:
    """Return `values` extended so that `pattern` becomes `term`, or None if that is impossible.

    It assigns `variables`, and the names that `pattern` binds.
    """
    result, pairs = dict(values or {}), [(pattern, term)]
    while pairs:
        pattern, term = pairs.pop()
        if pattern.kind != "name":
            if pattern.kind != term.kind or len(pattern.children) != len(term.children):
                return None
            pairs += zip(pattern.children[::-1], term.children[::-1], strict=True)
        elif pattern in variables or not is_closed(pattern):
            if result.setdefault(pattern, term) != term:
                return None
        elif term.kind != "name" or pattern.name != term.name:
            return None
    return result


def iterate_matches(
    pattern: Term, subterms: Iterable[Term], variables: Container[Term], values: Substitution
) -> Iterator[dict[Term, Term]]:
    """Yield `values` extended for each of `subterms` that is an instance of `pattern`."""
    for subterm in subterms:
        if (extended := match_term(pattern, subterm, variables, values)) is not None:
            yield extended


@functools.lru_cache(maxsize=_CACHED_TERM_COUNT)
def is_embedded(small: Term, large: Term) -> bool:
    """Return whether deleting nodes of `large` gives `small`, with all variables taken as equal."""
    if terms.is_variable(small.text):
        return bool(terms.list_variables(large))
    parts, operands = _list_operands(small), _list_operands(large)
    is_same_head = small.name == large.name and len(parts) == len(operands)
    if is_same_head and all(map(is_embedded, parts, operands, strict=True)):
        return True
    return any(is_embedded(small, operand) for operand in operands)


def format_term(term: Term) -> str:
    """Return `term` as Coq reads it in the goal's context."""
    return terms.strip_suffixes(str(term))


def count_names(term: Term) -> Counter[str]:
    """Return how often each name occurs in `term`."""
    return Counter(item.name for item in terms.iterate_subterms(term))


def count_nodes(term: Term) -> int:
    """Return the size of `term`, with its type arguments."""
    return 1 + sum(map(count_nodes, _list_operands(term)))
