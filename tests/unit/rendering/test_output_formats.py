import json

from whytac.rendering import markdown, proofs, terminal
from whytac.service.records import ProofResult


def create_result(**fields):
    return ProofResult(file="A.v", lemma="sample", line=3, **fields)


def test_markdown_is_escaped_outside_paired_backticks():
    assert markdown.escape_prose("<b> `a * b` [x] `c_") == r"\<b\> `a * b` \[x\] c\_"


def test_control_characters_do_not_reach_the_terminal(capsys):
    terminal.print_stdout("a\x1b[2Jb")
    assert capsys.readouterr().out == "a\ufffd[2Jb\n"


def test_json_replaces_bytes_that_are_not_utf8(capsysbinary):
    terminal.write_json({"results": [create_result(script="caf\udce9")]})
    assert json.loads(capsysbinary.readouterr().out)["results"][0]["script"] == "caf\ufffd"


def test_conditional_result_separates_admitted_lemmas_from_axioms(capsys):
    result = create_result(
        status="conditional", script="apply lie.", assumes=["choice", "lie"], admitted=["lie"]
    )
    proofs.print_result("A.v", result)
    output = capsys.readouterr().out
    assert "conditional" in output and "admitted lemmas: lie." in output
    assert "axioms: choice." in output
    assert "not applied: apply lie." in proofs.format_editor_message(result)


def test_summary_claims_a_write_only_if_there_was_one(capsys):
    results = [create_result(status="conditional"), create_result(status="skipped")]
    proofs.print_summary("A.v", results, write=True)
    output = " ".join(capsys.readouterr().out.split())
    assert "Proved 0 of 2; 1 conditional; 1 skipped." in output
    assert "updated" not in output and "--allow-admitted" in output


def test_editor_shows_no_message_for_an_unconditional_proof():
    assert proofs.format_editor_message(create_result(status="proved", proved=True)) == ""
