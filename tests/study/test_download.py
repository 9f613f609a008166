"""`lacsh download`, against a loopback server with the World Bank API's habits."""

import gzip
import json
import math
import sys
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import wbgapi
from support import PAPER, needs_paper

from lacsh import Study
from lacsh.sources import worldbank
from lacsh.sources.files import read_cells

LANDS = {"NA": "NAM", "NO": "NOR", "KE": "KEN", "PE": "PER", "JP": "JPN", "FJ": "FJI"}
GROUPS = {"1W": "WLD", "XD": "HIC"}
REFUSALS = {
    "BAD": ("120", "Invalid value", "The provided parameter value is not valid"),
    "OLD": ("175", "Invalid format", "The indicator was not found. It may have been deleted or archived."),
}


def rows(code, name, value, dates=("2020", "2019", "2018")):
    return [
        {
            "indicator": {"id": code, "value": name},
            "country": {"id": short, "value": long},
            "countryiso3code": "" if long == "HIC" else long,
            "date": when,
            "value": None if (short, when) == ("FJ", "2020") else value(i, k),
        }
        for i, (short, long) in enumerate((LANDS | GROUPS).items())
        for k, when in enumerate(dates)
    ]


@pytest.fixture
def api(monkeypatch):
    """`series` is what it serves, and `faults` what it answers first."""
    state = SimpleNamespace(faults=[], asked=[])
    state.series = {
        "country": [
            {"id": long, "iso2Code": short, "region": {"id": "NA" if short in GROUPS else "SSF"}}
            for short, long in (LANDS | GROUPS).items()
        ],
        "LIFE": rows("LIFE", "Life expectancy at birth, total (years)", lambda i, k: 60.125 + 3 * i - k),
        "DEAD": rows("DEAD", '=Mortality rate, "infant"', lambda i, k: 70.5 - i * i + k),
        "QUARTERS": rows("QUARTERS", "Debt", lambda i, k: i, ["2020Q1"]),
        "NOTHING": [],
        "ODD": [{"surprise": 1}],
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            code, query = address.path.split("/")[-1], dict(parse_qsl(address.query))
            state.asked.append(code)
            status, body = state.faults.pop(0) if state.faults else (200, json.dumps(reply(code, query)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    def reply(code, query):
        if code in REFUSALS:
            return [{"message": [dict(zip(("id", "key", "value"), REFUSALS[code], strict=True))]}]
        found, size, page = state.series[code], int(query["per_page"]), int(query["page"])
        if "date" in query:
            first, last = query["date"].split(":")
            found = [row for row in found if first <= row["date"] <= last] or found
        head = {"page": page, "pages": math.ceil(len(found) / size), "per_page": size, "total": len(found)}
        head["per_page"] = str(size) if code == "country" else size
        return [head, found[(page - 1) * size : page * size] if found else None]

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(wbgapi, "endpoint", f"http://127.0.0.1:{server.server_port}/v2")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(worldbank, "PAGE_ROWS", 7)
        monkeypatch.setattr(worldbank, "PAUSES", (0, 0))
        yield state
        server.shutdown()


def test_a_download_is_a_dated_file_that_a_study_reads_without_the_network(api, command, drafted):
    assert "6 countries, 2018-2020" in command("download", "LIFE,", "DEAD", "LIFE", "--out", "data")
    path, asked = Path(f"data/worldbank-{date.today()}.csv"), len(api.asked)
    assert "WLD" not in path.read_text("utf-8") and "\"'=Mortality" in path.read_text("utf-8")
    drafted(path)
    data = Study.read("study.toml").data()
    assert data.year == 2019 and sorted(data.indexed) == sorted(LANDS.values()) and data.left_out.empty
    assert data.inputs["metrics"].loc["NOR"].tolist() == [62.125, 70.5]
    assert len(api.asked) == asked
    assert "--overwrite" in command("download", "LIFE", "--out", path, code=1)


def test_years_are_kept_to_even_where_the_api_ignores_them(api, command):
    command("download", "LIFE", "--years", "2019:2030", "--out", "a.csv")
    assert read_cells(Path("a.csv")).headings[4:] == ["2019", "2020"]
    assert "no values of LIFE for any country in 1950-1955" in command(
        "download", "LIFE", "--years", "1950-1955", code=1
    )
    assert "2000:2020" in command("download", "LIFE", "--years", "2020:2000", code=2)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("BAD", "refused BAD: Invalid value"),
        ("OLD", "deleted or archived"),
        ("NOTHING", "no values of NOTHING"),
        ("QUARTERS", "not yearly"),
        ("ODD", "not in the form"),
        ("life/expectancy", "not an indicator's code"),
    ],
)
def test_a_bad_indicator_is_named_and_nothing_is_written(api, command, code, message):
    assert message in command("download", "LIFE", code, code=1)
    assert not list(Path().iterdir())


def test_passing_faults_are_tried_again_and_lasting_ones_are_not_for_ever(api, command):
    api.faults[:] = [(502, "Bad gateway"), (200, "<?xml version='1.0'?><error/>")]
    command("download", "LIFE", "--out", "a.csv")
    api.faults[:] = [(502, "Bad gateway")] * 4
    assert "in 3 tries (502" in command("download", "LIFE", code=1) and len(api.faults) == 1


def test_limits_and_a_missing_client(api, command, monkeypatch):
    assert "the limit is 200" in command("download", *(f"A{i}" for i in range(201)), code=1)
    assert not api.asked
    monkeypatch.setattr(worldbank, "MAX_ROWS", 10)
    assert "more rows than the limit" in command("download", "LIFE", code=1)
    monkeypatch.setitem(sys.modules, "wbgapi", None)
    assert "lacsh[download]" in command("download", "LIFE", code=1)


@needs_paper
def test_a_recorded_reply_is_saved_value_for_value(api, command, monkeypatch):
    code = "SP.DYN.LE00.IN"
    recorded = json.loads(gzip.decompress((PAPER.parent / "worldbank" / f"{code}.json.gz").read_bytes()))[1]
    api.series[code] = recorded
    monkeypatch.setattr(worldbank, "PAGE_ROWS", 4_000)
    command("download", code, "--out", "life.csv")
    cells = read_cells(Path("life.csv"))
    saved = {
        (row[0], year): float(cell)
        for row in cells.values
        for year, cell in zip(cells.headings[4:], row[4:], strict=True)
        if cell
    }
    sent = [row for row in recorded if row["value"] is not None and row["country"]["id"] not in GROUPS]
    assert saved == {(row["country"]["value"].strip(), row["date"]): row["value"] for row in sent}
