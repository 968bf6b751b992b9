"""Opens one result, in each of its formats, as an analyst would."""

import json
import sqlite3
import sys

import duckdb
import pandas as pd


def main() -> None:
    paths = json.load(sys.stdin)
    frames = {
        "pandas csv": pd.read_csv(paths["csv"]),
        "pandas json": pd.read_json(paths["json"], precise_float=True),
        "pandas sqlite": pd.read_sql("select * from result", sqlite3.connect(paths["sqlite"])),
        "duckdb csv": duckdb.read_csv(paths["csv"]).df(),
        "duckdb json": duckdb.read_json(paths["json"]).df(),
    }
    json.dump({name: json.loads(frame.to_json(orient="values")) for name, frame in frames.items()}, sys.stdout)


main()
