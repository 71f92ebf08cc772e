import dataclasses
import os
import shutil
import stat
import subprocess

import pytest
from helpers import is_compilable, list_steps, record_path, run_whytac, write_files

from whytac.base.errors import WhytacError
from whytac.coq.project import installation
from whytac.coq.project.layout import Binding, find_project

BASE = "Definition two := 2.\nLemma two_is : two = 2. Proof. reflexivity. Qed.\n"
USE = "Require Import {}.\nLemma again : two = 2. Proof. exact two_is. Qed.\n"
LAYOUTS = {
    "loose": {"Use.v": USE.format("Base"), "Base.v": BASE},
    "coq": {"src/Use.v": USE.format("Lib.Base"), "src/Base.v": BASE, "_CoqProject": "-Q src Lib"},
    "rocq": {
        "my src/deep/Use.v": USE.format("Base"),
        "my src/Base.v": BASE,
        "_RocqProject": '# names\r\n-R "my src" Lib\r\n-arg -w -arg -all\r\n',
    },
    "dune": {
        "theories/Use.v": "From Lib " + USE.format("Base"),
        "theories/Base.v": BASE,
        "theories/dune": "; the library\n(coq.theory (name Lib))",
        "dune-project": "(lang dune 3.0)\n(using coq 0.3)",
    },
}


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_unbuilt_project_is_built_outside_its_tree(tmp_path, layout):
    path = write_files(tmp_path, LAYOUTS[layout])
    before = read_tree(tmp_path)
    assert [step.tactic for step in list_steps(record_path(path))] == ["exact two_is"]
    assert record_path(tmp_path).summary.steps == 2
    assert read_tree(tmp_path) == before


def test_explicit_bindings(tmp_path):
    path = write_files(tmp_path, {"b/Use.v": USE.format("Other.Base"), "a/Base.v": BASE})
    assert record_path(path).summary.failed
    assert record_path(path, [Binding("-Q", tmp_path / "a", "Other")]).summary.failed == []


def test_a_stale_build_is_not_reused(tmp_path):
    path = write_files(tmp_path, LAYOUTS["loose"] | {"Base.v": "Definition old := 0."})
    assert is_compilable(tmp_path / "Base.v")
    write_files(tmp_path, {"Base.v": BASE})
    assert record_path(path).summary.failed == []


def test_a_build_older_than_an_installed_library_is_not_reused(tmp_path):
    library = write_files(tmp_path / "installed", {"Outer/Unit.v": "Definition one := 1."})
    files = {"Use.v": "Require Base. Goal True.\nAdmitted.", "Base.v": "Require Outer.Unit."}
    path = write_files(tmp_path / "project", files)
    environment = os.environ | dict.fromkeys(("COQPATH", "ROCQPATH"), str(tmp_path / "installed"))
    command = installation.find_installation().get_command("compile")
    for source, addition in ((library, ""), (path.with_name("Base.v"), ""), (library, BASE)):
        source.write_text(f"{source.read_text()}\n{addition}")
        subprocess.run([*command, source.name], cwd=source.parent, env=environment, check=True)
    assert run_whytac("prove", path, env=environment).returncode == 0


def test_only_what_changed_or_depends_on_it_is_recorded_again(tmp_path):
    write_files(tmp_path, LAYOUTS["loose"] | {"Unrelated.v": BASE})
    assert [record_path(tmp_path).summary.reused_files for _ in range(2)] == [0, 3]
    write_files(tmp_path, {"Use.v": USE.format("Base") + "(* more *)"})
    assert record_path(tmp_path).summary.reused_files == 2
    write_files(tmp_path, {"Base.v": BASE + "(* more *)"})
    assert record_path(tmp_path).summary.reused_files == 1


def test_files_that_require_each_other_are_named(tmp_path):
    write_files(tmp_path, {"A.v": "Require B.", "B.v": "Require A.", "C.v": BASE})
    summary = record_path(tmp_path).summary
    assert summary.steps == 1 and "require each other" in summary.failed[0].reason


def test_missing_coq_error_has_installation_instructions(tmp_path, exercises):
    result = run_whytac("suggest", exercises, env=os.environ | {"PATH": str(tmp_path)})
    assert result.returncode == 2 and "apt-get install coq" in result.stderr
    assert run_whytac("doctor", env=os.environ | {"PATH": str(tmp_path)}).returncode == 2


def test_an_old_coq_is_refused(tmp_path, monkeypatch):
    write_files(tmp_path, {"coqc": "#!/bin/sh\necho 8.12.2 4.05.0\n"}).chmod(stat.S_IRWXU)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WhytacError, match=r"8\.12\.2 is too old"):
        installation.find_installation()


@pytest.mark.skipif(not shutil.which("rocq"), reason="needs Rocq 9")
def test_an_installation_without_coqc_is_found(tmp_path, project):
    for program in ("rocq", "rm", "ocamlfind"):
        (tmp_path / program).symlink_to(shutil.which(program))
    result = run_whytac(
        "extract", project, "-o", tmp_path / "c", env=os.environ | {"PATH": str(tmp_path)}
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("required", ["Base", "Middle"])
def test_an_older_build_does_not_replace_one_that_fails(tmp_path, required):
    files = {"Base.v": "Definition k := 1.", "Middle.v": "Require Export Base."}
    path = write_files(
        tmp_path, {"Use.v": f"Require Import {required}.\nGoal k = 1. Admitted."} | files
    )
    assert run_whytac("prove", path).returncode == 0
    write_files(tmp_path, {"Base.v": "Definition k := 2. Check oops."})
    for command in ("prove", "suggest"):
        result = run_whytac(command, path)
        assert result.returncode == 2 and "Use.v:1: Base.v does not compile" in result.stderr
    write_files(tmp_path, files)
    assert run_whytac("prove", path).returncode == 0


def test_a_standard_library_does_not_replace_one_that_fails(tmp_path):
    source = "Require Import Bool.\nGoal True. Admitted."
    path = write_files(
        tmp_path, {"Use.v": source, "Bool.v": "Check oops.", "_CoqProject": "-R . Lib"}
    )
    assert "Bool.v does not compile" in run_whytac("suggest", path).stderr


@pytest.mark.parametrize(("header", "flag"), [("Lib.Base Bool", "-Q"), ("Base Bool", "-R")])
def test_an_installed_library_is_bound_as_it_was_built(tmp_path, header, flag):
    sources = {"Use.v": f"Require Import {header}.", "Base.v": "", "Bool.v": ""}
    compiled = {f"{name}o": "" for name in sources}
    path = write_files(tmp_path / "user-contrib" / "Lib", sources | compiled)
    write_files(tmp_path, {"theories/Bool/Bool.vo": ""})
    coq = dataclasses.replace(installation.find_installation(), where=tmp_path)
    assert find_project(path.parent, coq).bindings == (Binding(flag, path.parent, "Lib"),)
