import json
import os
import signal
import subprocess

import pytest
from helpers import WHYTAC, is_compilable, run_whytac, run_whytac_json, write_files

SOURCE_WITH_BROKEN_PROOF = """Lemma first : 1 = 1. Admitted.
Lemma broken : 0 = 1. Proof. reflexivity. Qed.
Lemma last : 2 = 2. Admitted.
"""


def test_suggestions_as_json(exercises):
    (goal,) = run_whytac_json("suggest", f"{exercises}:15", "--top", "2")["goals"]
    assert (goal["lemma"], goal["line"], len(goal["suggestions"])) == ("copies_length", 15, 2)
    first = goal["suggestions"][0]
    assert {"tactic", "score", "closes_goal", "rules", "precedents"} <= first.keys()
    assert {"prolog", "english", "precision", "matches"} <= first["rules"][0].keys()


def test_piped_output_is_plain_and_fits_80_columns(exercises):
    environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    for arguments in (
        ["suggest", "Exercises.v", "--prolog"],
        ["why", "Exercises.v:15", "assumption"],
    ):
        text = run_whytac(*arguments, cwd=exercises.parent, env=environment).stdout
        assert "S (length (copies x n)) = S n" in text and "\x1b" not in text
        assert max(map(len, text.splitlines())) <= 80


def test_matched_subterms_are_highlighted_on_a_terminal(exercises):
    text = run_whytac(
        "why", f"{exercises}:15", "rewrite shorter", env=os.environ | {"FORCE_COLOR": "1"}
    ).stdout
    assert "mlength (copies x n)\x1b[0m) = S n" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["suggest", "Missing.v"], "Missing.v: cannot read it"),
        (["suggest", "Exercises.v:2"], "Exercises.v:2: this position is outside any proof"),
        (["suggest", "Exercises.v", "--model", "Exercises.v"], "not a whytac model"),
        (["suggest", "Exercises.v", "-Q", "nowhere", "A"], "no such"),
        (["prove", "Exercises.v", "--lemma", "nothing"], "no lemma `nothing`"),
        (["prove", "Exercises.v:2"], "Exercises.v:2: no `admit`"),
        (["export", "Exercises.v"], "not a whytac corpus"),
        (["extract", "--stdlib", "--theory", "Nope", "-o", "c"], "no theory Nope"),
    ],
)
def test_invalid_input_gives_one_message(exercises, arguments, message):
    process = run_whytac(*arguments, cwd=exercises.parent)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr.splitlines()[-1] and "Traceback" not in process.stderr


def test_extract_then_export(project, tmp_path):
    write_files(project, {"theories/Bad.v": "Check nonsense."})
    summary = run_whytac_json(
        "extract", ".", "-R", "theories", "Shelf", "-o", tmp_path / "c", cwd=project, status=1
    )
    assert (summary["files"], [failure["file"] for failure in summary["failed"]]) == (3, ["Bad.v"])
    steps = [json.loads(line) for line in run_whytac("export", tmp_path / "c").stdout.splitlines()]
    assert len(steps) == summary["steps"]
    assert {"file", "lemma", "line", "tactic", "label", "goal", "hypotheses"} <= steps[0].keys()


def test_doctor_finds_the_project(project):
    findings = {
        check["what"]: check
        for check in run_whytac_json("doctor", cwd=project / "theories")["findings"]
    }
    assert findings["project"]["detail"].startswith("_CoqProject")


def test_progress_goes_to_standard_error(tmp_path):
    path = write_files(tmp_path, {"Long.v": "Check 0.\n" * 300 + "Lemma last : True. Admitted."})
    process = run_whytac("prove", path, "--json")
    assert {"Running the file...", "Proving last, line 301..."} <= set(process.stderr.splitlines())
    assert json.loads(process.stdout)["results"][0]["proved"]


@pytest.mark.parametrize(
    ("arguments", "message", "line"),
    [
        ("suggest Missing.v", "cannot read", None),
        ("why Exercises.v:2 auto", "outside any proof", 2),
        ("why Exercises.v auto", "expected a line number", None),
        ("suggest", "Missing argument", None),
        ("suggest Exercises.v --top 0", "--top", None),
        ("prove Exercises.v --unknown", "--unknown", None),
        ("unknown", "No such command", None),
        ("export Exercises.v", "corpus", None),
        ("learn --neg 3", "--preset paper", None),
    ],
)
def test_failure_is_one_json_value(exercises, arguments, message, line):
    error = run_whytac_json(*arguments.split(), cwd=exercises.parent, status=2)["error"]
    assert message in error["message"]
    assert (error["file"], error["line"]) == (line and "Exercises.v", line)


def test_suggest_reports_a_broken_proof_and_processes_the_other_holes(tmp_path):
    path = write_files(tmp_path, {"Broken.v": SOURCE_WITH_BROKEN_PROOF})
    output = run_whytac_json("suggest", path, status=1)
    assert [goal["lemma"] for goal in output["goals"]] == ["first", "last"]
    (skipped,) = output["skipped"]
    assert (skipped["lemma"], skipped["line"]) == ("broken", 2)
    assert "Unable to unify" in skipped["reason"]
    process = run_whytac("suggest", f"{path}:3")
    assert process.returncode == 0
    assert "Skipped: the proof is broken" in process.stdout and "closes the goal" in process.stdout


def test_suggest_skips_a_goal_that_exceeds_a_limit(tmp_path):
    source = "Lemma deep : 4000 = 4000. Admitted.\nLemma flat : True. Admitted.\n"
    output = run_whytac_json("suggest", write_files(tmp_path, {"Deep.v": source}), status=1)
    assert [goal["lemma"] for goal in output["goals"]] == ["flat"]
    (skipped,) = output["skipped"]
    assert skipped["lemma"] == "deep" and "limit" in skipped["reason"]


@pytest.mark.parametrize(("command", "field"), [("suggest", "goals"), ("prove --write", "results")])
def test_failing_command_keeps_the_results_before_it(tmp_path, command, field):
    source = "Lemma first : True. Admitted.\nCheck nonsense.\nLemma last : True. Admitted.\n"
    path = write_files(tmp_path, {"Failing.v": source})
    output = run_whytac_json(*command.split(), path, status=2)
    assert path.read_text().splitlines()[output["error"]["line"] - 1] == "Check nonsense."
    assert all(result["written"] for result in output.get("results", []))
    assert [result["lemma"] for result in output[field]] == ["first"]


def test_conditional_proof_is_written_only_if_allowed(tmp_path):
    source = "Parameter P : Prop.\nLemma unproved : P. Admitted.\nLemma user : P. Admitted.\n"
    path = write_files(tmp_path, {"Conditional.v": source})
    arguments = ("prove", path, "--lemma", "user", "--timeout", "30", "--write")
    process = run_whytac(*arguments)
    assert (process.returncode, path.read_text()) == (1, source)
    assert "conditional" in process.stdout and "admitted lemmas: unproved" in process.stdout
    (result,) = run_whytac_json(*arguments, "--allow-admitted")["results"]
    assert (result["status"], result["written"]) == ("conditional", True)


def test_interrupt_reports_and_writes_the_proofs_found(tmp_path):
    source = """Lemma easy : True. Admitted.
    Lemma hard : forall m n, m * m = 2 * n * n -> n = 0. Admitted.\n"""
    path = write_files(tmp_path, {"Interrupted.v": source})
    command = [*WHYTAC, "prove", path, "--write", "--json", "--timeout", "300"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "Proving hard" in line)
        process.send_signal(signal.SIGINT)
        output = json.loads(process.communicate()[0])
    assert (process.returncode, output["error"]["message"]) == (130, "interrupted")
    assert (output["results"][0]["lemma"], output["results"][0]["written"]) == ("easy", True)
    assert "Qed." in path.read_text() and is_compilable(path)
