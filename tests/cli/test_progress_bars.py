"""Progress bars appear on standard error only if it is a terminal, and leave log lines and names intact."""

import io
import logging
import re
import sys

import pytest

from reasoner.cli import main
from reasoner.cli.progress import configure_progress
from reasoner.runtime import progress
from reasoner.runtime.progress import track_progress

ERASE_LINE = "\x1b[2K"
MARKUP_TEXT = "[bold]a[/] [/b] :smile:"


class TerminalBuffer(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def attach_terminal(monkeypatch):
    """A function that replaces standard error. The test calls it, since pytest resets the stream after setup."""

    def replace_stderr(term="xterm"):
        monkeypatch.setenv("TERM", term)
        monkeypatch.setenv("COLUMNS", "100")
        monkeypatch.setattr(sys, "stderr", TerminalBuffer())
        return sys.stderr

    return replace_stderr


def find_bar_descriptions(terminal):
    text = re.sub(r"\x1b\[[0-9;]*m", "", terminal.getvalue()).replace(ERASE_LINE, "\n")
    return set(re.findall(r"([\w ]+?) +[━╸╺ ]+\d+/[\d?]+", text))


def test_a_bar_shows_its_literal_description_its_counts_and_the_remaining_time(attach_terminal):
    terminal = attach_terminal()
    with configure_progress(is_quiet=False), track_progress(MARKUP_TEXT + "\x07") as report_progress:
        report_progress(1, 10)
        report_progress(3, 10)
        with track_progress("nested"):  # adding a bar redraws the display
            pass
    assert re.search(rf"{re.escape(MARKUP_TEXT)}\\x07 .* 3/10.*\d\d:\d\d.* left", terminal.getvalue())
    assert "\x07" not in terminal.getvalue()


def test_a_log_line_replaces_the_live_bar_without_wrapping_or_markup(attach_terminal):
    terminal, message = attach_terminal(), MARKUP_TEXT + " word" * 60
    with configure_progress(is_quiet=False), track_progress("job"):
        logging.getLogger("reasoner.test").info(message)
    assert f"{ERASE_LINE}{message}\n" in terminal.getvalue()


def test_an_interrupt_erases_the_bar_and_restores_stderr(attach_terminal):
    terminal = attach_terminal()
    with pytest.raises(KeyboardInterrupt), configure_progress(is_quiet=False), track_progress("job"):
        raise KeyboardInterrupt
    assert sys.stderr is terminal
    assert "job" not in terminal.getvalue().rpartition(ERASE_LINE)[2]


@pytest.mark.parametrize("stream", ["pipe", "dumb terminal"])
def test_progress_is_logged_if_stderr_cannot_show_a_bar(attach_terminal, monkeypatch, stream):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    terminal = attach_terminal("xterm" if stream == "pipe" else "dumb")
    terminal.isatty = lambda: stream != "pipe"
    with configure_progress(is_quiet=False), track_progress("job") as report_progress:
        report_progress(3, 10)
    assert re.fullmatch(r"job: 3 of 10, about \d+ s left\n", terminal.getvalue())


def test_quiet_shows_no_progress_on_a_terminal(attach_terminal, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    terminal = attach_terminal()
    with configure_progress(is_quiet=True), track_progress("job") as report_progress:
        report_progress(3, 10)
    assert terminal.getvalue() == ""


def test_every_long_command_shows_a_bar_and_keeps_it_out_of_stdout(attach_terminal, fast_overrides, tmp_path, capsys):
    run = str(tmp_path / "run")
    for arguments, expected in [
        (["train", *fast_overrides, f"out={run}"], {"embeddings", "Ranking queries"}),
        (["evaluate", run], {"Ranking queries"}),
        (["complete", run], {"Running queries"}),
        (["audit", run], {"Scoring facts"}),
        (["report", run, "--out", str(tmp_path / "report.html")], {"Checking calibration", "Finding suggestions"}),
        (["predict", run, "--head", "p0", "--relation", "plus1"], set()),
    ]:
        terminal = attach_terminal()
        assert main(arguments) == 0
        assert find_bar_descriptions(terminal) == expected
        assert "\x1b" not in capsys.readouterr().out
