"""Every format, layout and spelling of one small table gives the same data, or names what is wrong."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from lacsh import InputError, Study
from lacsh.sources import cells

NAMES = {
    "CIV": "Côte d'Ivoire",
    "COG": "Congo, Rep.",
    "NAM": "Namibia",
    "NOR": "Norway",
    "STP": "São Tomé and Príncipe",
    "TUR": "Türkiye",
}
LONG = pd.DataFrame(
    {
        "Code": np.repeat(list(NAMES), 2),
        "Country": np.repeat(list(NAMES.values()), 2),
        "Year": [2015, 2016] * 6,
        "gdp_pc": [1234.5, 1300, 2500.25, 2400, 5100, 5000.75, 74000, 71000.5, 1600, 1750, 11000, 10900.5],
        "growth": [0.5, -1.25, 2.75, 3.5, 1.125, 0.25, -0.5, 1.5, np.nan, 4.25, 6.5, 3.25],
    }
)
STACKED = LONG.melt(["Code", "Country", "Year"], var_name="Series Code")
WIDE = STACKED.pivot(index=["Country", "Code", "Series Code"], columns="Year", values="value").reset_index()
CLEAN = LONG.to_csv(index=False, lineterminator="\n")
EUROPEAN = LONG.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
STUDY = 'file = "{}"\n[years]\noutcome = 2016\n{}\n[variables.gdp_pc]\n{}\n[variables.growth]\n{}\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", top="", keys=""):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "study.toml").write_text(STUDY.format(name, top, keys, keys), "utf-8")
        return Study.read(tmp_path / "study.toml").data()

    return read


def assert_right(data):
    metrics = data.inputs["metrics"]
    assert metrics.index.tolist() == list(NAMES)
    np.testing.assert_array_equal(metrics, LONG[LONG["Year"] == 2016][["gdp_pc", "growth"]])


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def suffixed():
    frame = LONG.pivot(index=["Code", "Country"], columns="Year")
    return csv(frame.set_axis([f"{name}_{year}" for name, year in frame], axis=1).reset_index())


SAME = {
    "long": CLEAN,
    "series in rows": csv(STACKED),
    "a column per year": csv(WIDE),
    "World Bank": '\ufeff"Data Source","WDI",\n\n"Last Updated Date","2018-05-02",\n\n'
    + csv(WIDE, quoting=1).replace("\n", ",\n")
    + '"World","WLD","gdp_pc","1","2",\n',
    "DataBank": csv(WIDE.rename(columns=lambda c: f"{c} [YR{c}]" if isinstance(c, int) else c), na_rep="..")
    + ",,,,\n,,,,\nData from database: WDI,,,,\nLast Updated: 02/01/2017,,,,\n"
    + "Code,License,Name,Definition,Source,Topic\n",
    "DataBank, series across": csv(LONG.rename(columns={"Year": "Time", "gdp_pc": "GDP ($) [gdp_pc]"})),
    "UNDP": suffixed() + "ZZK.WORLD,World,1,2,3,4\n",
    "a column for each country": STACKED.pivot(
        index=["Year", "Series Code"], columns="Country", values="value"
    ).to_csv(),
    "R's X2016": csv(WIDE.rename(columns=lambda c: f"X{c}" if isinstance(c, int) else c)),
    "cross-section": csv(LONG[LONG["Year"] == 2016].drop(columns="Year")),
    "blank corner": csv(
        LONG[LONG["Year"] == 2016].drop(columns=["Year", "Country"]).rename(columns={"Code": ""})
    ),
    "names only": csv(LONG.drop(columns="Code")),
    "two-letter codes": csv(
        LONG.drop(columns="Country").replace(
            dict(zip(NAMES, ["CI", "CG", "NA", "NO", "ST", "TR"], strict=True))
        )
    ),
    "headings in another language": CLEAN.replace("Code,Country,Year", "Kürzel,Land,Berichtsjahr"),
    "dates for years": csv(LONG.assign(Year=LONG["Year"].astype(str) + "-12-31")),
    "reversed": csv(LONG.iloc[::-1, ::-1]),
    "tabs": csv(LONG, sep="\t"),
    "semicolons and decimal commas": "sep=;\n" + EUROPEAN,
    "thousands points": EUROPEAN.replace("71000,5", "71.000,5").replace("1300,0", "1.300"),
    "thousands commas": CLEAN.replace("71000.5", '"71,000.5"').replace("1300.0", '"1,300"'),
    "thousands spaces": EUROPEAN.replace("71000,5", "71\u202f000,5"),
    "suffixes, exponents and a minus sign": CLEAN.replace("1300.0", "1.3k")
    .replace("2400.0", "2.4E3")
    .replace("-1.25", "\u22121.25"),
    "upper case": CLEAN.upper(),
    "words for underscores": CLEAN.replace("gdp_pc", "GDP pc"),
    "stray spaces": CLEAN.replace("\n", " \n").replace(",2016,", " , 2016 , "),
    "empty rows": CLEAN.replace("NOR,", "\n,,,,\n  \nNOR,"),
    "titles and a footer": "Table 1: Growth\nExported:,today\n\n,,,Economy,Economy\n"
    + CLEAN
    + "\nSource:,World Bank\nAll rights reserved\n",
    "units and totals": CLEAN.replace("growth\n", "growth\n,,,$,%\n") + "Total,,,5,5\n",
    "two files pasted together": CLEAN + CLEAN,
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": csv(LONG, sep="\t").encode("utf-16"),
}


@pytest.mark.parametrize("form", SAME)
def test_text_files_in_any_usual_form_give_the_same_data(read, form):
    assert_right(read(SAME[form]))


def test_names_keep_their_accents_in_any_encoding(read):
    own = "[units]\ncountries = false\n"  # or they would take their built-in names
    assert read(SAME["Windows"], top=own).info["name"].tolist() == list(NAMES.values())
    russian = csv(
        LONG.assign(Country=LONG["Country"].where(LONG["Code"] == "NOR", "Страна " + LONG["Code"]))
    ).encode("cp1251")
    assert (
        read(russian, top=own + '[files."data.csv"]\nencoding = "cp1251"').info["name"]["TUR"] == "Страна TUR"
    )


@pytest.mark.parametrize("kind", ["dta", "parquet", "xlsx"])
def test_binary_formats(read, tmp_path, kind):
    path = tmp_path / f"data.{kind.upper()}"
    if kind == "dta":
        LONG.astype({"Country": "category"}).to_stata(path, write_index=False, version=118)
    elif kind == "parquet":
        LONG.set_index(["Code", "Year"]).to_parquet(path)
    else:
        LONG.to_excel(buffer := io.BytesIO(), index=False)
        path.write_bytes(buffer.getvalue())
    assert_right(read(None, path.name))
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        read(path.read_bytes()[:300], path.name)


def test_sheets(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Read me"], "Version": [2]}).to_excel(book, sheet_name="Notes", index=False)
        WIDE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        LONG.assign(growth=LONG["growth"] + 1).to_excel(book, sheet_name="Revised", index=False)
    assert_right(read(None, "book.xlsx"))
    assert read(None, "book.xlsx", keys='sheet = "revised"').inputs["metrics"].loc["NOR", "growth"] == 2.5
    with pytest.raises(InputError, match="Did you mean 'Revised'"):
        read(None, "book.xlsx", keys='sheet = "Revise"')


THREE_PLACES = "Code;gdp_pc;growth\n" + "".join(
    f"{code};{i + 1}.{i * i}00;{i}\n".replace("1600", "160").replace("2500", "250")
    for i, code in enumerate(NAMES)
)
WRONG = {
    r"row 9 \(NOR\), column 'gdp_pc': 'about 7' is not a finite number": CLEAN.replace("71000.5", "about 7"),
    "'inf' is not a finite": CLEAN.replace("71000.5", "inf"),
    "'1e999' is not a finite": CLEAN.replace("71000.5", "1e999"),
    "'1_000' is not a finite": CLEAN.replace("71000.5", "1_000"),
    "'1,5' does not have the decimal mark '.'": CLEAN.replace(",1.5\n", ',"1,5"\n'),
    "'1.5%' is a percentage": CLEAN.replace(",1.5\n", ",1.5%\n"),
    "'1.000' could be 1 or 1000": THREE_PLACES,
    "'1.000' could be 1 or 1000. Give decimal": THREE_PLACES.replace("6.250", "6,25"),
    "line 4 has 6 fields, but there are 5 headings": CLEAN.replace('"', ""),
    "line 13 has 4 fields": CLEAN[:-9],
    "line 8: .* quotation mark": CLEAN.replace("Norway", '"Norway', 1),
    "gives 'gdp_pc' twice for NOR in 2016: 71000.5 on row 9 and 1.0 on row 14": CLEAN
    + "NOR,Norway,2016,1,1.5\n",
    "row 9: '2O16' is not a year": CLEAN.replace("Norway,2016", "Norway,2O16"),
    "column of data.csv: 'growth'. Did you mean 'grwth'": CLEAN.replace("growth", "grwth"),
    "series of data.csv: 'growth'. Did you mean 'grwth'": csv(WIDE).replace("growth", "grwth"),
    "no values in 2016, only in 2014-2015": CLEAN.replace("2016", "2014"),
    "headings, but no rows": CLEAN.split("\n")[0],
    "holds no table": "<html>\nNot found\n</html>",
    "is not text": bytes(range(256)) * 4,
    "is empty": "",
}


@pytest.mark.parametrize("message", WRONG)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(read, message):
    with pytest.raises(InputError, match=message):
        read(WRONG[message])


@pytest.mark.parametrize(("mark", "value"), [(".", 2.1), (",", 2100)])
def test_the_user_settles_an_ambiguous_decimal_mark(read, mark, value):
    data = read(THREE_PLACES, top=f'[files."data.csv"]\ndecimal = "{mark}"')
    assert data.inputs["metrics"].loc["COG", "gdp_pc"] == value


def test_a_further_dimension_is_chosen_with_where(read):
    both = csv(pd.concat([STACKED.assign(Sex="Total"), STACKED.assign(Sex="Female", value=1)]))
    with pytest.raises(InputError, match=r'where = \{ "Sex" = "Total" \}'):
        read(both)
    assert_right(read(both, keys='where = { sex = "total" }'))


def test_files_past_the_limits_are_refused_unread(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(501_000_000)
    with pytest.raises(InputError, match=r"501 MB, and the limit is 500 MB"):
        read(None, "huge.csv")
    monkeypatch.setattr("lacsh.data.inputs.MAX_UNITS", 1000)
    with pytest.raises(InputError, match="1,001 units"):
        read("id,gdp_pc,growth\n" + "".join(f"u{i},{i},{i % 7}\n" for i in range(1001)))
    monkeypatch.setattr(cells, "MAX_CELLS", 50)
    with pytest.raises(InputError, match="cells, and the limit is 50"):
        read(CLEAN)


def test_memory_grows_in_step_with_the_file(read):
    def peak(units):
        rng = np.random.default_rng(0)
        rows = (
            f"u{i},{year},{rng.random()},{rng.random()}\n" for i in range(units) for year in range(2007, 2017)
        )
        content = "id,year,gdp_pc,growth\n" + "".join(rows)
        tracemalloc.start()
        read(content)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    read(CLEAN)  # so that imports are not counted
    assert peak(2000) < 12 * peak(200)
