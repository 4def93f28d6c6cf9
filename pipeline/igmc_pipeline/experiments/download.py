"""Fetches the paper's five data sets from their publishers."""

from pathlib import Path
from zipfile import ZipFile

from igmc.errors import IgmcError, missing_extra
from igmc.folders.files import write_file

MAT_FILE = "training_test_dataset.mat"
GROUPLENS = "https://files.grouplens.org/datasets/movielens"
AUTHORS = "https://raw.githubusercontent.com/muhanzhang/IGMC/HEAD/raw_data"

# Each has an address and a SHA-256, or for MovieLens the MD5 that other projects record.
SOURCES = {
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
    "ml-100k": (f"{GROUPLENS}/ml-100k.zip", "md5:0e33842e24a9c977be4e0107933c0723"),
    "ml-1m": (f"{GROUPLENS}/ml-1m.zip", "md5:c4d9eecfca2ab87c1945afe126590906"),
}


def cache_folder() -> Path:
    with missing_extra("reproduce"):
        import pooch
    return Path(pooch.os_cache("igmc"))


def download(name: str, data: Path) -> Path:
    """Returns the data set's folder. A file that is there already is never replaced."""
    with missing_extra("reproduce"):
        import pooch
    url, checksum = SOURCES[name]
    file = url.rsplit("/", 1)[1]
    is_archive = file.endswith(".zip")
    path = (data if is_archive else data / name).expanduser() / file
    if path.exists() and not pooch.hashes.hash_matches(str(path), checksum):
        raise IgmcError(f"{path} is not the published file: move it away, and download again")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, checksum, file, path.parent)
    except (OSError, ValueError) as error:
        raise IgmcError(f"could not download {url}: {error}") from None
    if is_archive:
        with ZipFile(path) as archive:
            for member in archive.infolist():
                if not (member.is_dir() or (path.parent / member.filename).exists()):
                    write_file(path.parent / member.filename, archive.read(member))
    return data / name
