"""Fetches the paper's five data sets from their publishers."""

from pathlib import Path
from zipfile import BadZipFile

from igmc.errors import IgmcError, missing_extra

MAT_FILE = "training_test_dataset.mat"
GROUPLENS = "https://files.grouplens.org/datasets/movielens"
AUTHORS = "https://raw.githubusercontent.com/muhanzhang/IGMC/HEAD/raw_data"

# Each has an address and, where we have seen the file, its SHA-256.
SOURCES: dict[str, tuple[str, str | None]] = {
    "flixster": (
        f"{AUTHORS}/flixster/{MAT_FILE}",
        "8b07e0387edfe7ffdccead2826bb3844ddbd9e6a8ccba264ce81a3b59b273197",
    ),
    "douban": (
        f"{AUTHORS}/douban/{MAT_FILE}",
        "1f4476321cbfe0f606e7e35d0695ca15447a1b0b2c811df130109b6cb9a067ae",
    ),
    "yahoo-music": (
        f"{AUTHORS}/yahoo_music/{MAT_FILE}",
        "56a80de836537544d0d6ba36fc59937dfe87f738ac5e2a701cc8226faf4f31ec",
    ),
    "ml-100k": (f"{GROUPLENS}/ml-100k.zip", None),
    "ml-1m": (f"{GROUPLENS}/ml-1m.zip", None),
}


def cache_folder() -> Path:
    with missing_extra("reproduce"):
        import pooch
    return Path(pooch.os_cache("igmc"))


def download(name: str, data: Path) -> Path:
    """Returns the data set's folder. A file that is there already is not fetched again."""
    with missing_extra("reproduce"):
        import pooch
    url, checksum = SOURCES[name]
    file = url.rsplit("/", 1)[1]
    is_archive = file.endswith(".zip")
    folder, unpack = (data, pooch.Unzip(extract_dir=".")) if is_archive else (data / name, None)
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, checksum, file, folder, unpack)
    except (OSError, ValueError, BadZipFile) as error:
        (folder / file).unlink(missing_ok=True)
        raise IgmcError(f"could not download {url}: {error}") from None
    return data / name
