import select
import subprocess
from contextlib import closing
from types import SimpleNamespace

from whytac.coq.process import toplevel
from whytac.coq.project import installation


def open_proof():
    coq = toplevel.Toplevel(installation.find_installation().get_command("repl"))
    assert coq.run("Goal False.", 60).error is None
    return closing(coq)


def test_tactic_with_continuous_output_times_out():
    with open_proof() as coq:
        assert coq.run('do 100000 (do 100000 idtac "on and on").', 0.05).timed_out
        assert coq.run("exfalso.", 60).error is None


def test_sentence_whose_output_starts_at_the_deadline_is_not_interrupted(monkeypatch):
    """The sentence is ending, and SIGINT between two sentences would kill Coq."""
    timeout, clock = 5.0, SimpleNamespace(now=0.0)

    def select_and_advance_clock(*arguments):
        readable, writable, exceptional = select.select(*arguments)
        if readable:
            clock.now = timeout
        return readable, writable, exceptional

    with open_proof() as coq:
        signals = []
        monkeypatch.setattr(toplevel, "time", SimpleNamespace(monotonic=lambda: clock.now))
        monkeypatch.setattr(toplevel, "select", SimpleNamespace(select=select_and_advance_clock))
        # The first read must leave the output incomplete.
        monkeypatch.setattr(toplevel, "_READ_BYTES", 1)
        monkeypatch.setattr(subprocess.Popen, "send_signal", signals.append)
        reply = coq.run("fail.", timeout)
        monkeypatch.undo()
    assert signals == [] and not reply.timed_out and "Tactic failure" in reply.error
