"""pyarrow, polars and pandas read what Shoal writes, and Shoal reads what they write."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

HERD = Path(__file__).with_name("herd.csv")
PROGRAMS = Path(os.environ["SHOAL_PROGRAMS"])
LAST_ID = 2**64 - 1
TYPES = {
    "id": (pa.uint64(), pl.UInt64, "uint64"),
    "age": (pa.uint8(), pl.UInt8, "uint8"),
    "mass": (pa.float32(), pl.Float32, "float32"),
    "worth": (pa.float64(), pl.Float64, "float64"),
    "is_milked": (pa.bool_(), pl.Boolean, "bool"),
    "breed": (pa.dictionary(pa.int32(), pa.string()), pl.Categorical, "category"),
    # By default pandas holds whole numbers with gaps as floats.
    "stall": (pa.int16(), pl.Int16, "float64"),
    "name": (pa.string(), pl.String, "str"),
    "yields": (pa.list_(pa.float32()), pl.List(pl.Float32), "object"),
    "mother": (pa.uint64(), pl.UInt64, "float64"),
}


def run(program, *arguments):
    done = subprocess.run(
        [PROGRAMS / program, *arguments], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def convert(source, target):
    run("examples/convert", source, target)
    return target


def read_with_all(path):
    if path.suffix == ".arrow":
        return (
            pyarrow.feather.read_table(path),
            pl.read_ipc(path),
            pd.read_feather(path),
        )
    if path.suffix == ".csv":
        return pyarrow.csv.read_csv(path), pl.read_csv(path), pd.read_csv(path)
    return pq.read_table(path), pl.read_parquet(path), pd.read_parquet(path)


def assert_types(frames, types):
    arrow, polars, pandas = frames
    for name, expected in types.items():
        assert (
            arrow.schema.field(name).type,
            polars.schema[name],
            str(pandas[name].dtype),
        ) == expected, name


@pytest.mark.parametrize("name", ["herd.parquet", "herd.arrow"])
def test_typed_files_have_the_fields_types_and_values(tmp_path, name):
    frames = read_with_all(convert(HERD, tmp_path / name))
    assert frames[0].column_names == list(TYPES)
    assert_types(frames, TYPES)
    for columns in (frames[0].to_pydict(), frames[1].to_dict(as_series=False)):
        assert columns["id"] == [1, 2, LAST_ID]
        assert columns["breed"] == ["Jersey", "Highland", "Jersey"]
        assert columns["stall"] == [-3, 12, None]
        assert columns["name"] == ['Zoë, "the Bold"', "=Daisy", None]
        assert columns["yields"] == [[pytest.approx(0.1), 22.5], [], None]
        assert columns["mother"] == [None, 1, 2]
    assert list(frames[2]["worth"]) == [1250.75, 0.001, -20.0]


def test_a_csv_is_inferred_as_the_right_kinds(tmp_path):
    path = convert(HERD, tmp_path / "herd.csv")
    assert path.read_text() == HERD.read_text()
    path.write_text(path.read_text().replace(str(LAST_ID), "3"))
    whole, real = (pa.int64(), pl.Int64, "int64"), (pa.float64(), pl.Float64, "float64")
    truth, text = (pa.bool_(), pl.Boolean, "bool"), (pa.string(), pl.String, "str")
    kinds = {
        "id": whole,
        "age": whole,
        "mass": real,
        "worth": real,
        "is_milked": truth,
        "breed": text,
    }
    assert_types(read_with_all(path), kinds)


def test_a_recording_is_one_data_set(tmp_path):
    frames = read_with_all(convert(HERD, tmp_path / "recording") / "herd")
    assert_types(frames, TYPES | {"step": (pa.uint64(), pl.UInt64, "uint64")})
    steps = [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert (
        frames[0]["step"].to_pylist()
        == list(frames[1]["step"])
        == list(frames[2]["step"])
        == steps
    )


def write_stream(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as stream:
        stream.write_table(table)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        *[
            (
                "a.parquet",
                lambda frames, path, codec=codec: pq.write_table(
                    frames[0], path, compression=codec
                ),
            )
            for codec in ["snappy", "zstd", "gzip", "lz4", "none"]
        ],
        (
            "a.feather",
            lambda frames, path: pyarrow.feather.write_feather(frames[0], path),
        ),
        ("a.arrow", lambda frames, path: write_stream(frames[0], path)),
        ("a.parquet", lambda frames, path: frames[1].write_parquet(path)),
        ("a.arrow", lambda frames, path: frames[1].write_ipc(path)),
        ("a.arrow", lambda frames, path: frames[1].write_ipc(path, compression="zstd")),
        ("a.parquet", lambda frames, path: frames[2].to_parquet(path)),
        (
            "a.parquet",
            lambda frames, path: frames[2].set_axis([7, 3, 5]).to_parquet(path),
        ),
        ("a.feather", lambda frames, path: frames[2].to_feather(path)),
    ],
)
def test_their_typed_files_import(tmp_path, name, write):
    write(read_with_all(convert(HERD, tmp_path / "herd.parquet")), tmp_path / name)
    assert (
        convert(tmp_path / name, tmp_path / "back.csv").read_text() == HERD.read_text()
    )


@pytest.mark.parametrize(
    "write",
    [
        lambda frames, path: pyarrow.csv.write_csv(frames[0], path),
        lambda frames, path: frames[1].write_csv(path),
        lambda frames, path: frames[1].write_csv(
            path, separator=";", decimal_comma=True, include_bom=True
        ),
        lambda frames, path: frames[2].to_csv(path),
        lambda frames, path: frames[2].to_csv(
            path, sep=";", decimal=",", na_rep="NA", index=False
        ),
        lambda frames, path: (
            frames[2].sample(frac=1, random_state=1).to_csv(path, sep="\t")
        ),
    ],
)
def test_a_population_that_they_save_as_csv_gives_the_same_digest(tmp_path, write):
    run(
        "epidemic",
        "--people",
        "2000",
        "--days",
        "0",
        "--agents",
        tmp_path / "people.parquet",
    )
    write(read_with_all(tmp_path / "people.parquet"), tmp_path / "people.csv")
    loaded = run("epidemic", "--days", "30", "--population", tmp_path / "people.csv")
    assert (
        loaded.splitlines()[-2:]
        == run("epidemic", "--days", "30", "--people", "2000").splitlines()[-2:]
    )


def test_a_sweep_s_tables_are_tidy(tmp_path):
    run(
        "epidemic",
        "--people",
        "500",
        "--sweep",
        "r0=1.5,2,3",
        "--seeds",
        "2",
        "--out",
        tmp_path,
    )
    count, real = (
        (pa.uint64(), pl.UInt64, "uint64"),
        (pa.float64(), pl.Float64, "float64"),
    )
    runs, series = (
        read_with_all(tmp_path / "runs.parquet"),
        read_with_all(tmp_path / "series.parquet"),
    )
    assert_types(
        runs,
        {
            "r0": real,
            "seed": count,
            "attack": real,
            "hash": (pa.string(), pl.String, "str"),
        },
    )
    assert_types(
        series, {"r0": real, "seed": count, "step": count, "infectious": count}
    )
    assert list(runs[2]["r0"]) == [1.5, 1.5, 2, 2, 3, 3]
    assert list(series[2].groupby("run")["attack"].last()) == list(runs[2]["attack"])
