"""Damaged files and study files end in a result or an InputError. FUZZ_SECONDS=600 runs them at length."""

import gzip
import io
import os
import time
import traceback
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lacsh import InputError, Study
from lacsh.study.drafting.draft import draft

ROUNDS, SECONDS = 40, float(os.environ.get("FUZZ_SECONDS", 0))
LANDS = ["AT", "BE", "EL", "DK", "HU", "NA", "RO", "ES"]
FRAME = pd.DataFrame({"code": LANDS, "a": np.arange(8) ** 1.5 + 70, "b": [4.5, 3, 9, 4, 25, 6, 21, 5.25]})


def lines(header, pattern):
    return header + "".join(
        pattern.format(*row, i=i, k=i % 2) + "\n" for i, row in enumerate(FRAME.to_numpy())
    )


TEXTS = [
    lines("code,a,b\n", "{0},{1:.2f},{2}"),
    lines("Title\n\n;2018;;2019;\ncode;a;b;a;b\n", "{0};{i};1,{i};{1:.0f};{2:.0f},5 p") + "\nSource:;me\n",
    lines("freq,series,geo\\time\t2018\t2019\n", "A,a,{0}\t: c\t{1:.1f} e\nA,b,{0}\t1\t<{2}"),
    lines("state,county,x,y,a,b\n", "S{k},C{2:.0f},{1:.1f},{i},{1:.1f},{2}") + "Total,Total,,,1,1\n",
    lines("id,Country,SurveyYear,Sex,a,b\n", "{i},{0},2019,Total,{1:.1f},{2}\n1{i},{0},2019,F,1,2"),
    lines("M49,period,lat,lon,a,b\nid,when,N,E,Life,Pain\n", "{i}0,2017-2019,{i},{1:.0f},{1:.1f},{2}"),
    lines("geo,name,a,b\nAT,All,1,2\n", "AT{k}{i},Vale {0},{1:.1f},{2}"),
    lines(
        "geo,Area type,sex,a,b\nUK: Britain,Country,T: Total,80,5\n", "K{i}: Vale,Town,T: Total,{1:.1f},{2}"
    ),
    FRAME.set_index("code").T.to_csv(),
    "iCode,Parent,Direction,Weight,Type\na,I,1,1,Indicator\nb,I,-1,2,Indicator\nI,,1,1,Aggregate\n",
]
STUDY = """file = "t.csv"
[years]
outcome = 2019
[units]
[files."t.csv"]
[variables.a]
direction = "higher"
[variables.b]
"""
WORDS = (
    "2019 2018-19 -999 1e308 1e999 0 NA Total code year Country series value uCode China Congo a state x y"
)
TOKENS = [
    *',;\t|"\n\r\0 -+.<:#\\[]={}',
    "\n\n",
    "9" * 30,
    "AT: Austria",
    "Area type",
    "Region",
    "é²٣",
    *WORDS.split(),
]
KEYS = {
    "[units]\n": "file sheet xy distances groups compare include exclude where.code aliases.AT countries",
    '[files."t.csv"]\n': "unit name year spans across decimal encoding",
    "[variables.b]\n": "column series sheet file where.Sex missing year within ratio role lag "
    "transform multiplier yes",
}
QUOTED = "t.csv a code AT F m degrees last , utf-16 hex covariate treatment"
VALUES = [f'"{word}"' for word in QUOTED.split()]
VALUES += [
    '""',
    "true",
    "false",
    "2018",
    "1",
    "nan",
    "1e300",
    "[]",
    '["a", "b"]',
    '["state", "county"]',
    "[-999]",
]


def binaries():
    found = []
    for write in (FRAME.to_stata, FRAME.to_parquet, FRAME.to_excel):
        write(buffer := io.BytesIO())
        found.append(buffer.getvalue())
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in zip(
            ("iData.csv", "iMeta.csv"), (TEXTS[0].replace("code", "uCode"), TEXTS[-1]), strict=True
        ):
            archive.writestr(zipfile.ZipInfo(name), text)
    return [*found, buffer.getvalue(), gzip.compress(TEXTS[0].encode(), mtime=0)]


def damaged(content, rng, times):
    for _ in range(times):
        at, token = rng.integers(len(content) + 1), TOKENS[rng.integers(len(TOKENS))].encode()
        rows, k = content.split(b"\n"), rng.integers(content.count(b"\n") + 1)
        cells = rows[k].split(b",")
        cells[rng.integers(len(cells))] = token
        content = [
            content[:at] + token + content[at:],
            content[:at] + content[at + rng.integers(1, 30) :],
            content[:at] + rng.bytes(1) + content[at + 1 :],
            b"\n".join([*rows[:k], rows[rng.integers(len(rows))], *rows[k:]]),
            b"\n".join([*rows[:k], *rows[k + rng.integers(1, 9) :]]),
            *[b"\n".join([*rows[:k], b",".join(cells), *rows[k + 1 :]])] * 3,
        ][rng.integers(8)]
    return content


def one_round(seed, samples):
    """Returns how many of the two studies, one written and one drafted, gave data."""
    rng, study, results = np.random.default_rng(seed), STUDY, 0
    Path("t.csv").write_bytes(damaged(samples[rng.integers(len(samples))], rng, rng.integers(4)))
    for section, keys in KEYS.items():
        if rng.random() < 0.3:
            study = study.replace(section, f"{section}{rng.choice(keys.split())} = {rng.choice(VALUES)}\n")
    Path("study.toml").write_bytes(damaged(study.encode(), rng, int(rng.random() < 0.1)))
    with suppress(InputError):
        results += Study.read("study.toml").data() is not None
    with suppress(InputError):
        Path("study.toml").write_text(draft([Path("t.csv")], Path()).text, "utf-8")
        results += Study.read("study.toml").data() is not None
    return results


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_input_ends_in_a_result_or_an_input_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples, end, results = 4 * [text.encode() for text in TEXTS] + binaries(), time.monotonic() + SECONDS, 0
    crashes = {}  # the first of each kind
    for seed in count():
        if seed >= ROUNDS and time.monotonic() >= end:
            break
        try:
            results += one_round(seed, samples)
        except Exception as error:
            place = str(traceback.extract_tb(error.__traceback__)[-1])
            crashes.setdefault(place, f"Round {seed}: {traceback.format_exc()}")
    print(f"{seed} rounds, {results} results")
    assert not crashes, "\n".join(crashes.values())
    assert results > ROUNDS / 8


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "first",
    [[1e308, 1e308], [1e308, -1e308, -99], 5e306 * FRAME["b"], 1e200 * FRAME["b"], 1e-320 * FRAME["b"]],
    ids=["sum", "range", "huge", "squares", "tiny"],
)
def test_the_ends_of_the_floats_give_no_warning_from_numpy(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(code=list("pqrstuvw"), b=[*first, *FRAME["b"][len(first) :]]).to_csv("t.csv", index=False)
    for study in (STUDY, draft([Path("t.csv")], Path()).text):
        Path("study.toml").write_text(study, "utf-8")
        with suppress(InputError):
            Study.read("study.toml").data()
