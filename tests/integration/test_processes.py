import os
import resource
import signal
import subprocess
import uuid

import pytest
from helpers import WHYTAC, find_toplevel_pids, run_whytac, wait_until, write_files

import whytac
from whytac.corpus.tables import Corpus
from whytac.service.export import export_steps

LOOP = "Goal True. Proof. do 100000 (do 100000 idtac). exact I. Qed."


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_coq_and_the_old_corpus(tmp_path, project, signal_number):
    name, corpus = f"Loop{uuid.uuid4().hex}", tmp_path / "out" / "existing.corpus"
    whytac.extract([project], corpus, workers=whytac.Workers(1))
    before = corpus.read_bytes()
    write_files(tmp_path, {f"loops/{name}{index}.v": LOOP for index in range(2)})
    command = [*WHYTAC, "extract", tmp_path / "loops", "-o", corpus, "-j", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(find_toplevel_pids(name)) == 2)
        process.send_signal(signal_number)
        assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not find_toplevel_pids(name))
    assert process.returncode != 0
    assert corpus.read_bytes() == before and list(corpus.parent.iterdir()) == [corpus]


def test_a_coq_that_crashes_is_restarted(exercises):
    with whytac.Session(exercises) as session:
        before = session.suggest(15)
        os.kill(session.context.document.pid, signal.SIGKILL)
        assert session.suggest(15)[0].goal == before[0].goal


def test_the_recording_cache_gives_the_same_steps(tmp_path):
    lemma = "Lemma l{} ({} : nat) : True /\\ True. Proof. split; [exact I | auto]. Qed.\n"
    names = " ".join(f"x{index}" for index in range(200))
    source = "".join(lemma.format(index, names) for index in range(8)) + "Goal True.\n"
    path, recorded = write_files(tmp_path, {f"Long{uuid.uuid4().hex}.v": source}), []
    for text in (source, source, source.replace("True /", "1 = 1 /").replace("exact I", "easy")):
        with whytac.Session(path) as session:
            session.suggest(9, text=text, check=False)
            recorded.append(list(export_steps(session.context.document.build_corpus([]), None)))
    assert len(recorded[0]) == 24 and recorded[0] == recorded[1]
    assert recorded[2][1].goal == "S O = S O"


def test_a_failed_write_keeps_the_old_corpus(tmp_path, project):
    corpus = tmp_path / "out" / "existing.corpus"
    assert run_whytac("extract", project, "-o", corpus).returncode == 0
    before = corpus.read_bytes()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    result = run_whytac("extract", project, "-o", corpus, preexec_fn=limit_file_size)
    assert result.returncode == 2 and "existing.corpus: cannot write" in result.stderr
    assert corpus.read_bytes() == before and list(corpus.parent.iterdir()) == [corpus]


def test_concurrent_extractions_give_a_complete_corpus(tmp_path, project):
    command = [*WHYTAC, "extract", project, "-o", tmp_path / "both.corpus"]
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert len(Corpus.load(tmp_path / "both.corpus").proofs) == 17


def test_a_cluster_gives_the_same_corpus_and_rules(tmp_path, project):
    from distributed import LocalCluster

    def extract_and_learn(name, workers):
        with (project / "theories" / "Stack.v").open("a") as source:
            source.write(f"(* {name} *)")
        whytac.extract([project], tmp_path / name, workers=workers)
        model = tmp_path / f"{name}.model"
        whytac.learn(tmp_path / name, model, settings=whytac.Settings("paper"), workers=workers)
        return list(whytac.steps_in(tmp_path / name)), whytac.list_rules(model)

    local = extract_and_learn("local", whytac.Workers(1))
    with LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        assert (
            extract_and_learn("cluster", whytac.Workers(scheduler=cluster.scheduler_address))
            == local
        )
    assert local[1]
