"""ssreflect's views, which turn a boolean hypothesis or conclusion into a proposition."""

from collections.abc import Iterator

from whytac.corpus.symbols import TermKind, get_base_name
from whytac.search.facts import IS_TRUE
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, Phase, create_library_move, define_generator
from whytac.search.terms import Term

_BOOL, _REFLECT = "Coq.Init.Datatypes.bool", "Coq.Bool.Bool.reflect"
# These views lose nothing, and their results are what the other moves work on.
_SAFE_VIEWS = ("andP", "orP", "eqP")


def _find_view(view: GoalView, term: Term) -> str | None:
    """Return the lemma that reflects the proposition `term`, by ssreflect's naming convention.

    That is the name of the boolean function with a `P`: `hasP`, `andP` for `andb`, `eqP`.
    """
    if not term.has_head(IS_TRUE) or term.arguments[0].kind != TermKind.CONST:
        return None
    name = get_base_name(term.arguments[0].name)
    names = (f"{name.removesuffix(suffix)}P" for suffix in ("", "b", "_op"))
    return next(filter(view.scope.declarations.has_global, names), None)


@define_generator("view-normalization", Phase.SAFE)
def generate_view_normalizations(view: GoalView) -> Iterator[Move]:
    """Yield the views that take apart a boolean conjunction, disjunction or equation."""
    if view.conclusion.is_product or not view.scope.uses_ssreflect:
        return
    for entry in view.local_propositions:
        name, lemma = entry.name, _find_view(view, entry.type)
        if lemma == "andP":
            yield create_library_move(
                0.8, f"case/andP: {name} => {name} {view.create_fresh_name('H')}"
            )
        elif lemma == "orP":
            yield create_library_move(0.6, f"case/orP: {name} => {name}")
        elif lemma == "eqP":
            yield create_library_move(0.7, f"move/eqP in {name}")


@define_generator("view")
def generate_views(view: GoalView) -> Iterator[Move]:
    """Yield views on the conclusion, its first premise and the hypotheses, and boolean rewrites."""
    if not view.scope.uses_ssreflect:
        return
    conclusion = view.conclusion
    if conclusion.kind == TermKind.ARROW and (lemma := _find_view(view, conclusion.arguments[0])):
        if lemma == "eqP":
            yield create_library_move(0.5, "move/eqP->")
        yield create_library_move(0.3, f"{'case' if lemma in ('andP', 'orP') else 'move'}/{lemma}")
    if lemma := _find_view(view, conclusion):
        yield create_library_move(0.3, f"apply/{lemma}", *["split"] * (lemma == "andP"))
    if conclusion.has_head(_REFLECT):
        yield create_library_move(0.5, "apply: (iffP idP)")
    if conclusion.is_equation and conclusion.arguments[0].has_head(_BOOL):
        yield create_library_move(0.1, "apply/idP/idP")
    elif conclusion.is_equation and view.scope.declarations.has_global("eqP"):
        has_boolean = any(entry.type.has_head(IS_TRUE) for entry in view.local_propositions)
        yield create_library_move(0.3 if has_boolean else 0.02, "apply/eqP")
    for entry in view.local_propositions:
        if entry.type.has_head(IS_TRUE) and entry.type.arguments[0] in view.conclusion_subterms:
            yield create_library_move(0.5, view.scope.create_rewrite(entry.name))
        if (lemma := _find_view(view, entry.type)) and lemma not in _SAFE_VIEWS:
            yield create_library_move(0.15, f"move/{lemma} in {entry.name}")
