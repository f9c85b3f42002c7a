import errno
import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from bayes_sym.cli import main, terminal

URN = """x ~ Categorical(a: 1/2, b: 1/2)
y | x = a ~ Categorical(r: 2/3, w: 1/3)
y | x = b ~ Categorical(r: 1/4, w: 3/4)
derive P(x = a | y = r)
check P(x = b | y = r) = 3/8
"""
NORMAL = "mu ~ Normal(m, var=1)\nx[n] ~ Normal(mu, var=1) for n in 1..N\nlet m = 0\nderive E[mu | x]\n"
NETWORK = """network n {}
variable A { type discrete [2] { yes, <5 }; }
variable B { type discrete [2] { t, f }; }
probability (A) { table 0.25, 0.75; }
probability (B | A) { (yes) 0.5, 0.5; (<5) 0.1, 0.9; }
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = {"urn.bayes": URN, "normal.bayes": NORMAL, "net.bif": NETWORK, "data.csv": "x\n1\n2\n3.5\n"}
    for name, text in files.items():
        Path(name).write_text(text)

    def command(*arguments):
        return main(arguments), *capsys.readouterr()

    return command


def exact(result):
    status, output, errors = result
    assert (status, errors) == (0, "")
    return [answer["exact"] for answer in json.loads(output)["answers"]]


def test_derive(run):
    status, output, _ = run("derive", "urn.bayes")
    assert status == 0
    assert output.startswith("Model")
    assert "8/11 ≈ 0.7273" in output


def test_queries_replace_the_files_own(run):
    assert exact(run("derive", "urn.bayes", "-q", "P(y = r)", "-q", "P(x = a)", "--format", "json")) == [
        "11/24",
        "1/2",
    ]


def test_settings_and_data(run):
    assert exact(run("derive", "normal.bayes", "--set", "x=[1, 2]", "--set", "m=3", "--format", "json")) == [
        "2"
    ]
    assert exact(run("derive", "normal.bayes", "--data", "data.csv", "--format", "json")) == ["13/8"]


def test_a_network_takes_observations(run):
    assert exact(run("derive", "net.bif", "-q", "P(B = t | A)", "--set", 'A="<5"', "--format", "json")) == [
        "1/10"
    ]
    assert exact(run("derive", "net.bif", "-q", "P(A = yes | B) with B = t", "--format", "json")) == ["5/8"]


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(URN.replace("\n", "\r\n").encode("utf-8-sig")))
    )
    assert run("derive", "-", "--no-steps", "--digits", "2")[1] == "P(x = a | y = r) = 8/11 ≈ 0.73\n"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.txt", "Model"),
        ("a.TEX", r"\documentclass"),
        ("a.md", "## Model"),
        ("a.html", "<!DOCTYPE"),
        ("a.json", "{"),
        ("a.csv", "query,"),
        ("a.py", '"""'),
    ],
)
def test_the_format_follows_from_the_suffix(run, name, start):
    assert run("derive", "urn.bayes", "-o", name) == (0, "", "")
    assert Path(name).read_text(encoding="utf-8").startswith(start)


def test_fragment(run):
    assert run("derive", "urn.bayes", "--format", "latex", "--fragment")[1].startswith(r"\subsection*")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("derive missing.bayes", "cannot read missing.bayes"),
        ("derive net.bif", "nothing to derive"),
        ("derive net.bif -q p(A) --set C=t", "no name C"),
        ("derive net.bif -q p(A) --set B=maybe", "maybe"),
        ("derive urn.bayes -q p(z)", "z"),
        ("derive urn.bayes --set m", "NAME=VALUE"),
        ("derive urn.bayes --digits 0", "digits"),
        ("derive urn.bayes -o a.docx", "--format"),
        ("derive urn.bayes -o nowhere/a.txt", "cannot write"),
        ("derive normal.bayes --data data.csv -o data.csv", "overwrite"),
        ("plot urn.bayes -o a.png", "nothing to plot"),
        ("plot urn.bayes -q graph -o a.gif", ".png"),
        ("check notes.md --set m=1", "need a model"),
    ],
)
def test_wrong_input(run, arguments, message):
    status, output, errors = run(*arguments.split())
    assert (status, output) == (2, "")
    assert message in errors


def test_a_failed_query_hides_no_other_and_leaves_the_output_file_whole(run):
    queries = "derive", "urn.bayes", "-q", "p(z)", "-q", "P(y = r)"
    status, output, _ = run(*queries)
    assert status == 2
    assert "11/24" in output
    Path("old.txt").write_text("old")
    assert run(*queries, "-o", "old.txt")[0] == 2
    assert Path("old.txt").read_text() == "old"


def test_a_full_disk_leaves_the_output_file_whole(run, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("old.txt").write_text("old")
    before = sorted(os.listdir())
    monkeypatch.setattr(os, "fsync", fail)
    assert run("derive", "urn.bayes", "-o", "old.txt") == (
        2,
        "",
        "error: cannot write old.txt: No space left on device\n",
    )
    assert (Path("old.txt").read_text(), sorted(os.listdir())) == ("old", before)


def test_check(run):
    status, output, _ = run("check", "urn.bayes", "--format", "json")
    (claim,) = json.loads(output)["claims"]
    assert (status, claim["file"], claim["line"], claim["verdict"]) == (1, "urn.bayes", 5, "refuted")
    assert run("check", "urn.bayes", "--format", "github")[1].startswith("::error")
    assert run("check", ".", "-o", "verdicts.txt")[0] == 1
    assert "3/11" in Path("verdicts.txt").read_text(encoding="utf-8")


def test_check_a_document(run):
    Path("notes.md").write_text("$$P(y = r) = 1/2$$\n\n$$1 + 1 = 2$$\n\n$$\\unknown{a} = \\frac{$$\n")
    assert run("check", "notes.md")[0] == 0
    assert run("check", "notes.md", "--strict")[0] == 1
    assert run("check", "notes.md", "--model", "urn.bayes")[0] == 1
    assert "notes.md:5" in run("check", "notes.md", "--reasons")[1]
    assert "notes.md:3" in run("check", "notes.md", "-v")[1]


def test_plot(run):
    assert run("plot", "normal.bayes", "-q", "p(mu | x)", "--data", "data.csv", "-o", "a.png") == (0, "", "")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c(run):
    command = [sys.executable, "-m", "bayes_sym", "derive", "-"]
    usual = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a job in the background ignores it
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=usual
    ) as process:
        process.stdin.write(b"#" * 200_000)  # more than a pipe holds, so the command is reading by now
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_the_standard_output(run):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "bayes_sym", "derive", "urn.bayes"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (2, b"error: No space left on device\n")


def test_the_examples_in_the_manual(run, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    manual = Path("docs/commands.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?m)^\$ bayes-sym (.*)\n((?:[^$`].*\n)*)", manual)
    assert len(examples) > 3
    for command, output in examples:
        assert run(*shlex.split(command)) == (0, output, "")


def test_a_closed_pipe(run):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "bayes_sym", "derive", "urn.bayes"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_progress_shows_on_a_terminal_and_is_erased(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(terminal, "PATIENCE", 0.001)
    with terminal.progress("working"):
        while not screen.getvalue():
            time.sleep(0.001)
    assert "working" in screen.getvalue()
    assert screen.getvalue().endswith("\r\x1b[K")
