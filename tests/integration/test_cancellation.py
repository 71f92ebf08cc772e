"""Cancellation reaches a running sentence or build, and leaves the file usable."""

import itertools
from contextlib import closing

import pytest
from helpers import write_files

from whytac.base.cancellation import CancelledError, never_cancel
from whytac.coq.open_file import OpenFile
from whytac.coq.process.toplevel import Toplevel

LOOP = "do 1000000 (do 1000000 idtac)"
SOURCE = f"Lemma truth : True.\nProof.\n  idtac.\n  {LOOP}.\n  exact I.\nQed.\n"


def raise_once_after(poll_count, exception=CancelledError):
    polls = itertools.count()

    def check_cancelled():
        if next(polls) == poll_count:
            raise exception

    return check_cancelled


@pytest.mark.parametrize("exception", [CancelledError, KeyboardInterrupt])
def test_cancelled_sentence_is_no_error_and_coq_keeps_running(tmp_path, exception):
    with closing(OpenFile(write_files(tmp_path, {"Loop.v": SOURCE}))) as file:
        sentences = file.load(SOURCE)
        file.document.advance_to(sentences[:3])
        pid = file.document.pid
        file.check_cancelled = raise_once_after(10, exception)
        with pytest.raises(exception):
            file.document.advance_to(sentences)
        assert list(file.document.get_errors()) == []
        file.document.advance_to(file.load(SOURCE.replace(LOOP, "idtac")))
        assert (list(file.document.get_errors()), file.document.proof) == ([], None)
        assert file.document.pid == pid


def test_cancellation_at_each_poll_leaves_the_document_consistent(tmp_path):
    source = SOURCE.replace(LOOP, "idtac") + "Check truth.\n"
    with closing(OpenFile(write_files(tmp_path, {"Quick.v": source}))) as file:
        sentences = file.load(source)
        for poll_count in range(5):
            file.document.advance_to([])
            file.check_cancelled = raise_once_after(poll_count)
            with pytest.raises(CancelledError):
                file.document.advance_to(sentences)
            file.document.advance_to(sentences)
            assert (list(file.document.get_errors()), file.document.proof) == ([], None)


def test_looping_sentence_runs_once(tmp_path, monkeypatch):
    sent_texts, run_sentence = [], Toplevel.run

    def run_with_short_loop(toplevel, text, timeout, alarm=None):
        sent_texts.append(text)
        return run_sentence(toplevel, text, 2 if LOOP in text else timeout, alarm)

    monkeypatch.setattr(Toplevel, "run", run_with_short_loop)
    with closing(OpenFile(write_files(tmp_path, {"Loop.v": SOURCE}))) as file:
        sentences = file.load(SOURCE)
        for count in (len(sentences), 0, len(sentences)):
            file.document.advance_to(sentences, count=count)
        assert [error.line for error in file.document.get_errors()] == [4]
    assert sum(LOOP in text for text in sent_texts) == 1


@pytest.mark.parametrize("is_preloaded", [False, True])
def test_dependency_build_is_cancellable(tmp_path, is_preloaded):
    path = write_files(tmp_path, {"Use.v": "Require Import Loop.\n", "Loop.v": SOURCE})
    with closing(OpenFile(path)) as file:
        if is_preloaded:
            file.preload_imports()
        file.check_cancelled = raise_once_after(20)
        with pytest.raises(CancelledError):
            file.load(path.read_text())
        file.check_cancelled = never_cancel
        sentences = file.load("Check I.\n")
        file.document.advance_to(sentences)
        assert list(file.document.get_errors()) == []
