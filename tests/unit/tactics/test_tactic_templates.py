import pytest

from whytac.tactics.templates import (
    MAX_SLOTS,
    PremiseUsage,
    abstract_tactic,
    generate_intro_templates,
    instantiate_template,
    parse_template,
)

IS_PROPOSITION = {"n": False, "IH": True, "H": True}
BINDERS = ["a", "b", ""]


@pytest.mark.parametrize(
    ("tactic", "expected"),
    [
        ("rewrite <- IH in H", "rewrite <- $H in $H2"),
        ("apply Nat.add_comm with n", "apply $L with $x"),
        ("intros a b H0", "intros $b1 $b2 H"),
        ("destruct n as [|m] eqn:E", "destruct $x as [|m] eqn:E"),
        ("exact (f $ n)", "exact ($L $$ $x)"),
    ],
)
def test_instantiation_inverts_abstraction(tactic, expected):
    instance = abstract_tactic(tactic, IS_PROPOSITION, BINDERS)
    assert instance.template.text == expected
    assert instantiate_template(instance, IS_PROPOSITION, BINDERS) == tactic


def test_instantiation_makes_introduced_names_fresh():
    instance = abstract_tactic("destruct n as [|m]", {"n": False}, [])._replace(arguments=("k",))
    assert instantiate_template(instance, {"k", "m"}, []) == "destruct k as [|m0]"


def test_abstraction_returns_none_past_slot_limit():
    names = [f"v{index}" for index in range(MAX_SLOTS + 1)]
    assert abstract_tactic(f"clear {' '.join(names)}", dict.fromkeys(names, False), []) is None


@pytest.mark.parametrize(
    ("text", "family", "usage"),
    [
        ("rewrite $L", "rewrite $L ...", PremiseUsage.LEFT),
        ("now rewrite <- $L", "now rewrite <- $L ...", PremiseUsage.RIGHT),
        ("eapply $L with $x", "eapply $L ...", PremiseUsage.CONCLUSION),
        ("unfold $L", "unfold $L ...", PremiseUsage.DEFINITION),
        ("apply $L in $H", "apply $L in ...", PremiseUsage.OTHER),
        ("simpl in $H", "simpl in $H ...", PremiseUsage.OTHER),
    ],
)
def test_parse_template_derives_family_and_usage(text, family, usage):
    template = parse_template(text)
    assert (template.family, template.usage) == (family, usage)


def test_parse_template_counts_intro_patterns_and_binders():
    template = parse_template("intros $b1 [p q] $b3")
    assert (template.introduced_count, template.binder_mask) == (3, 0b101)


def test_generate_intro_templates_covers_each_prefix():
    texts = [instance.template.text for instance in generate_intro_templates((True, False, False))]
    assert texts == ["intros $b1", "intros $b1 H", "intros $b1 H H0", "intro $b1"]
