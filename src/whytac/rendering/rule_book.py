"""A model's rules as terminal text, as a Prolog program, and as one searchable HTML page."""

from whytac.explaining import lexicon
from whytac.explaining.diagram import build_diagram
from whytac.rendering import phrases
from whytac.rendering.terminal import highlight_code, make_text, print_stdout, stdout_console
from whytac.rules.clause import Rule
from whytac.service.export import export_steps
from whytac.service.rule_listing import RuleListing

_PAGE_RULES_PER_TACTIC, _PAGE_EXAMPLES_PER_RULE = 6, 2


def print_rules(listing: RuleListing, max_per_tactic: int | None) -> None:
    """Print the first `max_per_tactic` rules of each tactic in `listing`, or with None all."""
    with stdout_console:
        for rules in listing.rules_by_head.values():
            entries = [listing.get_entry(rule) for rule in rules[:max_per_tactic]]
            print_stdout(make_text(entries[0].tactic, "bold"))
            for entry in entries:
                note = phrases.describe_precision(entry) + "; a bundled rule" * entry.inherited
                text = highlight_code(f"{entry.english} ") + make_text(f"({note})", "dim")
                print_stdout(text, indent=2, label="when     " if entry.weight > 0 else "not when ")
            if omitted_count := len(rules) - len(entries):
                note = f"and {omitted_count} more; --tactic lists them"
                print_stdout(make_text(note, "dim"), indent=2)
    if not listing.rules_by_head:
        print_stdout(
            "The model has no such rule. A tactic gets rules once proofs have used it a few times."
        )


def render_prolog(listing: RuleListing) -> str:
    """Return the rules of `listing` as a Prolog program."""
    return listing.format_program()


def render_html(listing: RuleListing) -> str:
    """Return a page with the best rules of each tactic in `listing`, with diagrams."""
    # Jinja is slow to import, and only this format needs it.
    from whytac.base.html import render_template

    shown = {head: rules[:_PAGE_RULES_PER_TACTIC] for head, rules in listing.rules_by_head.items()}
    examples = {
        rule: rule.examples[:_PAGE_EXAMPLES_PER_RULE] if isinstance(rule, Rule) else ()
        for rules in shown.values()
        for rule in rules
    }
    step_indices = sorted(set().union(*examples.values()))
    steps = dict(zip(step_indices, export_steps(listing.corpus, step_indices), strict=True))
    sections = [
        {
            "tactic": lexicon.format_rule_head(head),
            "omitted_count": len(listing.rules_by_head[head]) - len(rules),
            "rules": [
                (
                    listing.get_entry(rule),
                    build_diagram(rule) if isinstance(rule, Rule) else None,
                    [steps[i] for i in examples[rule]],
                )
                for rule in rules
            ],
        }
        for head, rules in shown.items()
    ]
    return render_template("rulebook.html", sections=sections, rule_count=len(listing.rules))
