"""An `OpenFile` follows changes to its dependencies, and compiles its dependents."""

from contextlib import closing

import pytest
from helpers import write_files

from whytac.coq.open_file import OpenFile
from whytac.coq.process.toplevel import Toplevel

DEPRECATED = '#[deprecated(since="1", note="old")] Ltac old := idtac.'


def list_causes(file, source):
    sentences = file.load(source)
    file.document.advance_to(sentences)
    return [file.resolve_error(error).cause for error in file.document.get_errors()]


@pytest.mark.parametrize("required", ["Base", "Middle"])
def test_creating_and_correcting_a_dependency_are_detected(tmp_path, required):
    write_files(tmp_path, {"_CoqProject": "-R . Lib", "deep/Middle.v": "Require Export Base."})
    source = f"Require Import {required}."
    with closing(OpenFile(tmp_path / "Use.v")) as file:
        (cause,) = list_causes(file, source)
        assert "Base" in cause
        write_files(tmp_path, {"deep/Base.v": "\nCheck oops."})
        (cause,) = list_causes(file, source)
        assert cause.startswith("Base.v does not compile: line 2:") and "oops" in cause
        write_files(tmp_path, {"deep/Base.v": "Definition k := 0."})
        assert list_causes(file, f"{source} Check k.") == []
        assert file.get_required_sources()["Lib.deep.Base"] == tmp_path / "deep" / "Base.v"


def test_changes_to_the_project_file_and_to_a_loaded_file_are_detected(tmp_path):
    write_files(tmp_path, {"_CoqProject": "-Q . Old", "Base.v": "", "Part.v": ""})
    source = "Require New.Base. Load Part. Check k."
    with closing(OpenFile(tmp_path / "Use.v")) as file:
        assert len(list_causes(file, source)) == 2
        write_files(tmp_path, {"_CoqProject": "-Q . New"})
        assert len(list_causes(file, source)) == 1
        write_files(tmp_path, {"Part.v": "Definition k := 0."})
        assert list_causes(file, source) == []


def test_the_verifier_command_has_the_warning_flags_and_no_recorder(tmp_path):
    write_files(tmp_path, {"_CoqProject": "-Q . Lib -arg -w -arg +deprecated"})
    with closing(OpenFile(tmp_path / "Use.v")) as file:
        assert list_causes(file, f"{DEPRECATED} Ltac new := old.") == []
        command = file.document.launch.verifier_command
    with closing(Toplevel(command)) as coq:
        coq.run(DEPRECATED, 60)
        assert "deprecated" in coq.run("Ltac new := old.", 60).error
        assert coq.run("Require WhyTac.Recorder.", 60).error


def test_dependents_are_compiled_against_the_changed_text(tmp_path):
    files = {
        "Base.v": "Definition k := 0.",
        "Other.v": "Definition zero := 0.",
        "Middle.v": "From Lib Require Import Other Base.\nCheck eq_refl : k = zero.",
        "Last.v": "From Lib Require Middle.",
        "Unrelated.v": "Check oops.",
        "_CoqProject": '-Q . Lib -arg "-w +deprecated"',
    }
    base, middle, last = write_files(tmp_path, files), tmp_path / "Middle.v", tmp_path / "Last.v"
    with closing(OpenFile(base)) as file:
        assert file.list_dependents() == [middle, last]
        errors = file.compile_with_dependents("Definition k := 1.")
        assert (errors[base], errors[middle].line, errors[last].line) == (None, 2, 0)
        errors = file.compile_with_dependents(f"{DEPRECATED} Ltac new := old.")
        assert "deprecated" in errors[base].message
        assert file.compile_with_dependents(files["Base.v"]) == dict.fromkeys([base, middle, last])
    assert {path.name for path in tmp_path.iterdir()} == files.keys()
