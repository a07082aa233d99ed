"""Corpora as users have them: untidy folders, lists from spreadsheets, and Kaldi's data folders."""

import csv
import logging
import os
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import EdgeError
from tests.trainer.test_corpus import write
from trainer import skips
from trainer.corpus import decode, read_corpora
from trainer.errors import TrainerError
from trainer.holdout import folder_name
from trainer.layouts import kaldi, lists, text
from trainer.layouts.pairs import read_pairs
from trainer.workers import in_parallel

RATE = 16000
LISTED = [("list/Zoë", "mon", "1.wav"), ("list/bob", "", "2 b.wav")]


def found(*sources):
    return [(r.speaker, r.session, r.path.name) for r in read_corpora(sources)]


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def noise_flac(path, seconds=6):
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, seconds * RATE), RATE)
    return path.read_bytes()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listed")
    write(folder / "a/1.wav")
    write(folder / "a/2 b.wav")
    soundfile.write(folder / "ramp.wav", np.arange(10 * RATE) // RATE / 16, RATE)  # a step each second
    return folder


def test_all_that_a_folder_skips_is_counted_and_named(tmp_path, caplog):
    corpus = tmp_path / "c"
    write(corpus / "ana/1.wav", rate=8000)
    write(corpus / "ana/2.wav", rate=44100)
    write(corpus / "ana/._1.wav")
    write(tmp_path / "elsewhere/1.wav")
    saved(corpus / "ana/empty.wav", b"")
    saved(corpus / "ana/words.txt", "HELLO")
    saved(corpus / "ana/cut.flac", noise_flac(corpus / "ana/cut.flac")[:50_000])
    (corpus / "nobody").mkdir()
    os.mkfifo(corpus / "ana/pipe")
    links = {"up": "..", "out": "../..", "self": "self", "gone.wav": "nothing", "twin.wav": "1.wav"}
    for name, target in (links | {"../bob": "../elsewhere"}).items():
        (corpus / "ana" / name).symlink_to(target)
    assert [(r.speaker, r.seconds) for r in read_corpora([corpus])] == [("c/ana", 1), ("c/ana", 1), ("c/bob", 1)]
    said = caplog.text.replace(f"{corpus}/", "")
    for line in (
        "1 hidden file(s) or folder(s): ana/._1.wav",
        "1 .wav file(s) without readable audio: ana/empty.wav",
        "1 .txt file(s) without readable audio: ana/words.txt",
        "1 .flac file(s) without readable audio: ana/cut.flac",
        "1 empty folder(s): nobody",
        "2 link(s) back to a folder that is read already: ana/out, ana/up",
        "3 path(s) where there is no file: ana/gone.wav, ana/pipe, ana/self",
        "1 repeat(s) of a recording: ana/twin.wav",
    ):
        assert f"Skipped {line}" in said


@pytest.mark.parametrize(("level", "named"), [(logging.WARNING, 5), (logging.INFO, 8)])
def test_verbose_names_every_skip(caplog, level, named):
    with caplog.at_level(level, skips.log.name), skips.reported():
        for number in [*range(8), 0]:
            skips.skip("thing(s)", f"name{number}")
    assert "Skipped 8 thing(s)" in caplog.text and caplog.text.count("name") - ("--verbose" in caplog.text) == named


def test_damage_that_a_worker_finds_while_decoding_is_named_once(tmp_path, caplog):
    write(tmp_path / "ana/nan.wav")
    soundfile.write(tmp_path / "ana/nan.wav", np.full(RATE, np.nan), RATE, "FLOAT")
    whole = noise_flac(tmp_path / "ana/hole.flac")
    (tmp_path / "ana/hole.flac").write_bytes(whole[:100_000] + bytes(2000) + whole[102_000:])
    recordings = read_corpora([tmp_path])
    assert [r.seconds for r in recordings] == [6, 1] and not caplog.text
    with skips.reported():
        start, nothing, *_ = in_parallel(decode, [(r.path, RATE) for r in 2 * recordings], "")
    assert 2 * RATE <= len(start) < 4 * RATE and len(nothing) and not nothing.any()
    (line,) = caplog.messages
    assert "Skipped 2 file(s) from where they are damaged" in line and "hole.flac" in line and "nan.wav" in line


def test_a_file_that_has_gone_is_an_error_and_not_silence(tmp_path):
    with pytest.raises(FileNotFoundError):
        decode(tmp_path / "gone.wav", RATE)


@pytest.mark.parametrize(
    "content",
    [
        "path,speaker,session\na/1.wav,Zoë,mon\na/2 b.wav,bob\n",
        "\ufeffPath;SPEAKER; Session \r\na\\1.wav;Zoë;MON\r\n;;\r\n\r\n.\\a\\2 b.wav; bob ;\r\n",
        'Takes, "May"\t\t\n\nsession\tnote\tSpeaker ID\tFile name\nmon\ta, b; c\tZoë\ta/1.wav\n\t\tbob\ta/2 b.wav',
        'sep=;\r"path";"speaker";"session";;\r"a/1.wav";"Zoë";"mon";;\r"a/2 b.wav";"bob";"";;\r',
        "a/1.wav,Zoë,mon\na/2 b.wav,bob\n",
    ],
)
def test_a_list_as_editors_and_spreadsheets_save_it(folder, content):
    assert found(saved(folder / "list.csv", content)) == LISTED


def test_a_list_names_the_rows_that_it_skips(folder, caplog):
    rows = 'path,speaker\na/1.wav,ana\na/2 b.wav,\nlost.wav,ana\na/1.wav,bob\nramp.wav,"eve\nx.wav,eve"\n'
    assert len(found(saved(folder / "list.csv", rows))) == 2
    assert all(name in caplog.text for name in ("list.csv:3", "lost.wav", "repeat(s) of a recording", "list.csv:7-7"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,speaker\na/1.wav,Zoë".encode("cp1252"), "CSV UTF-8"),
        ("path,speaker\na/1.wav,ana".encode("utf-16-le"), "CSV UTF-8"),
        ("path,speaker\na/1.wav,Smith, Ana", "line 2: 3 cells for 2 columns"),
        ("path,speaker\na/1.wav,Ana\nramp.wav,ana", "line 3: 'ana' is 'Ana' further up"),
        ("path,speaker\nelsewhere.wav,ana", "start from its own folder"),
        ("1 a/1.wav ramp.wav", "--trials"),
        ("", "`path,speaker`"),
    ],
)
def test_a_bad_list_names_its_cause(folder, content, cause):
    with pytest.raises(TrainerError, match=cause):
        found(saved(folder / "list.csv", content))


def test_what_is_read_whole_has_a_limit(folder, monkeypatch):
    listed = saved(folder / "list.csv", "path,speaker\nramp.wav,ana")
    monkeypatch.setattr("trainer.corpus.LONGEST_HOURS", 0.001)
    with pytest.raises(TrainerError, match="holds no audio"):
        found(listed)
    os.truncate(listed, text.FILE_LIMIT + 1)
    with pytest.raises(EdgeError, match="at most 512 MB"):
        found(listed)


def data_folder(folder, files, speakers, segments=None):
    saved(folder / "data/wav.scp", files)
    saved(folder / "data/utt2spk", speakers)
    (folder / "data/segments").unlink(missing_ok=True)
    if segments is not None:
        saved(folder / "data/segments", segments)
    return folder / "data"


def test_a_kaldi_folder_starts_from_the_working_directory_or_else_from_itself(folder, monkeypatch, caplog):
    monkeypatch.chdir(folder)
    data = data_folder(folder, "\ufeffu1 a/1.wav\r\n\r\nu2\t../a/2 b.wav \r\nu3 ramp.wav", "u2 bob\nu1 ana\nu4 eve")
    assert found(data) == [("data/ana", "a", "1.wav"), ("data/bob", "a", "2 b.wav")]
    assert folder_name(found(data)[0][0]) == "ana"
    assert "utt2spk lacks: u3" in caplog.text and "only utt2spk has: u4" in caplog.text


@pytest.mark.parametrize("rate", [RATE, 8000])
def test_segments_are_cut_out_and_joined_by_speaker(folder, rate, caplog):
    segments = "a2 r 6 8\na1 r 1 2\na3 r 6.5 7\nb1 r 2 3\nb2 r 9 -1\nc1 r 11 12\nd1 lost 0 1"
    speakers = "\n".join(f"{line[:2]} {line[0]}" for line in segments.splitlines())
    recordings = read_corpora([data_folder(folder, "r ../ramp.wav", speakers, segments)])
    assert [(r.speaker, r.session, r.seconds) for r in recordings] == [("data/a", "r", 3), ("data/b", "r", 2)]
    steps = [(16 * decode(r.path, rate).reshape(-1, rate).mean(1)).round().tolist() for r in recordings]
    assert steps == [[1, 6, 7], [2, 9]]
    assert len(decode(recordings[0].path, rate, 1.5)) == 1.5 * rate
    assert "past the end of their file: c in" in caplog.text and "not in wav.scp: d1" in caplog.text


@pytest.mark.parametrize(
    ("files", "segments", "cause"),
    [
        ("u touch ran |", None, "commands are never run"),
        ("u", None, "line 1: 'u' has no value"),
        ("u a.wav\nu b.wav", None, "line 2: 'u' has another value"),
        ("r ../ramp.wav", "u r 2 1", "a later end"),
        ("r ../ramp.wav", "u r 0,5 nan", "a later end"),
        ("r ../ramp.wav", "u r 1 2 1", "picks a channel"),
    ],
)
def test_a_bad_kaldi_folder_names_its_cause(folder, monkeypatch, files, segments, cause):
    monkeypatch.chdir(folder)
    with pytest.raises(TrainerError, match=cause):
        found(data_folder(folder, files, "u ana", segments))
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    "content",
    [
        '1 a/1.wav  ramp.wav \n0 a/1.wav "a/2 b.wav"',
        "\ufeffTrials;;\r\nLabel;Enrol;Test\r\nTRUE;a\\1.wav;ramp.wav\r\n;;\r\nFALSE;a\\1.wav;a\\2 b.wav\r\n",
        "target\ta/1.wav\tramp.wav\nnontarget\ta/1.wav\ta/2 b.wav\n",
    ],
)
def test_a_list_of_trials(folder, content):
    one, two, ramp = (folder / name for name in ("a/1.wav", "a/2 b.wav", "ramp.wav"))
    assert read_pairs(saved(folder / "trials", content), folder) == [(True, one, ramp), (False, one, two)]


@pytest.mark.parametrize(("content", "cause"), [("1 a b\n0 a b c", "line 2"), ("a b target", "not a list of trials")])
def test_a_bad_list_of_trials_names_its_cause(folder, content, cause):
    with pytest.raises(TrainerError, match=cause):
        read_pairs(saved(folder / "trials", content), folder)


NAMES = st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff"), min_size=1)
WORDS = ["path", "speaker", "u", "r", "a/1.wav", "../ramp.wav", "x" * 300, "0", "1", "-1", "nan", "1e999", "\ufeff"]
SCRAPS = st.lists(st.sampled_from([*WORDS, *',;\t "|\\/\r\n\n\0']) | NAMES, max_size=20).map("".join)


@given(name=NAMES.map(str.strip).filter(bool), delimiter=st.sampled_from(lists.DELIMITERS))
def test_any_name_survives_a_list(folder, name, delimiter):
    with (folder / "list.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("speaker", "path"), (name, "a/1.wav")])
    assert found(folder / "list.csv") == [(f"list/{name}", "", "1.wav")]


@settings(max_examples=150)
@given(scrap=SCRAPS, start=st.sampled_from(["", "path,speaker\na/1.wav,", "1 a b\n", "u r ", "r "]))
def test_any_text_is_read_or_refused(folder, scrap, start):
    path = saved(folder / "list.csv", start + scrap)
    with suppress(TrainerError):
        assert all(pair.test.is_absolute() for pair in read_pairs(path, folder))
    with suppress(TrainerError):
        assert all(r.seconds > 0 for r in read_corpora([path]))
    for name in (kaldi.FILES, kaldi.SPEAKERS, kaldi.SEGMENTS):
        data = data_folder(folder, "r ../ramp.wav", "u ana", "u r 0 1")
        saved(data / name, start + scrap)
        with suppress(TrainerError):
            assert all(0 < r.seconds <= 10 for r in read_corpora([data]))
