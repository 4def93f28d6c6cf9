"""The kinds of file, by suffix or by their first bytes, and those that are refused by name."""

import re

from igmc.errors import IgmcError
from igmc.reading.sources.file import File
from igmc.reading.sources.sheet import AS_CSV

_READ = {
    **dict.fromkeys((".parquet", ".pq"), ".parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), ".json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ".xlsx"),
    **{suffix: suffix for suffix in (".npy", ".npz", ".mtx")},
}
_TEXT = "", ".csv", ".tsv", ".txt", ".tab", ".dat", ".data", ".part", ".inter", ".item", ".user"
TABLE_SUFFIXES = {*_READ, *_TEXT, ".base", ".train", ".test"}
_REFUSED = {
    "an archive: unpack it first": ".tar .tgz .xz .7z .rar",
    "a SQLite database. Export the table, with: "
    "sqlite3 -header -csv FILE 'select * from TABLE' > ratings.csv": ".db .sqlite .sqlite3",
    "a DuckDB database. Export the table, with: "
    "duckdb FILE \"copy TABLE to 'ratings.parquet'\"": ".duckdb",
    f"an Access database: {AS_CSV}": ".mdb .accdb",
    f"SQL, to be run in a database: export its table, and {AS_CSV}": ".sql",
    f"a MATLAB file: {AS_CSV}, or save its matrix with writematrix": ".mat",
    f"an HDF5 file: {AS_CSV}, or save its matrix as .npy": ".h5 .hdf5 .hdf",
    f"a pickle, which could run code: {AS_CSV}, or pass its table in Python": ".pkl .pickle .pt",
    f"a file of R, SPSS, Stata or SAS: {AS_CSV}": ".rds .rdata .rda .sav .dta .sas7bdat",
    "an Arrow, ORC or Avro file: write it as Parquet or CSV": ".feather .arrow .orc .avro",
    "an Apple Numbers file: export it as CSV or Excel": ".numbers",
}
_ADVICE = {suffix: advice for advice, suffixes in _REFUSED.items() for suffix in suffixes.split()}
_STARTS = {
    rb"PAR1\x15": ".parquet",
    rb"\x93NUMPY": ".npy",
    rb"PK\x03\x04": ".zip",
    rb"\xd0\xcf\x11\xe0": ".xlsx",
    rb"(\xef\xbb\xbf)?\s*%%MatrixMarket": ".mtx",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': ".json",
    rb"SQLite format 3\0": ".db",
    rb"(?s).{8}DUCK.\0": ".duckdb",
    rb"MATLAB \d": ".mat",
    rb"\x89HDF": ".h5",
    rb"ARROW1\0": ".arrow",
}


def format_of(file: File) -> str:
    """The usual suffix of its format, or "" for text. A stream has no suffix to go by."""
    if file.suffix in _READ:
        return _READ[file.suffix]
    start = file.start()
    found = next((suffix for mark, suffix in _STARTS.items() if re.match(mark, start)), None)
    if found in (None, ".zip") and file.suffix in (*_ADVICE, ".zip"):
        found = file.suffix
    if found in _ADVICE:
        raise IgmcError(f"{file.name} is {_ADVICE[found]}")
    return found or ""
