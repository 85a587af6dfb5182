"""Downloading the public Stanford Sentiment Treebank."""

import hashlib
import http.client
import io
import urllib.request
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, file_sha256, write_atomically
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.destinations import check_output

SST_URL = "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip"
SST_SHA256 = {
    "train.txt": "e2f3f41b0b1e6d4dddc0effe3bfc2d27ed8928079aa9a03d652311614fc5feb7",
    "dev.txt": "0e9336aed6e4730e19f58d00a77b3f0297efdb755f7b5e598c98a05e3f97ea40",
    "test.txt": "6e54806dee95cf80cd918e7dfb3f6770f6df24bf826f289a4d1f709e1c8f6761",
}
_MAX_BYTES = 50_000_000
_TIMEOUT_SECONDS = 60
_RETRY_HINT = "Nothing was written. Try again later, or name a mirror with --url."


def fetch_sst(folder: StrPath, *, url: str = SST_URL, progress: Progress = silent) -> list[Path]:
    """Put SST's train.txt, dev.txt and test.txt in a folder, verified by SHA-256. Those already there are kept."""
    check_output(folder)
    paths = {name: Path(folder, name) for name in SST_SHA256}
    for name, path in paths.items():
        if path.exists() and file_sha256(path) != SST_SHA256[name]:
            hint = "Move it away, or choose another folder."
            raise SstError("this file exists and is not SST's, so it is left alone", path=path, hint=hint)
    if missing := {name: digest for name, digest in SST_SHA256.items() if not paths[name].exists()}:
        contents = _extract(_download(url, progress), missing, url)
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            write_atomically(paths[name], content)
    return list(paths.values())


def _download(url: str, progress: Progress) -> bytes:
    archive = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            total = int(response.headers.get("Content-Length", 0)) or None
            while piece := response.read(1 << 16):
                archive += piece
                progress("Downloading", len(archive), total)
                if len(archive) > _MAX_BYTES:
                    raise SstError("the download is far larger than SST", path=url, hint=_RETRY_HINT)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise SstError(f"the download failed: {error}", path=url, hint=_RETRY_HINT) from None
    return bytes(archive)


def _extract(archive: bytes, wanted: Mapping[str, str], url: str) -> dict[str, bytes]:
    contents = {}
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as members:
            for name, digest in wanted.items():
                with members.open(f"trees/{name}") as member:
                    contents[name] = member.read(_MAX_BYTES)
                if hashlib.sha256(contents[name]).hexdigest() != digest:
                    raise SstError(f"{name} does not match its checksum", path=url, hint=_RETRY_HINT)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError):
        raise SstError("the download is not SST's archive, or is cut short", path=url, hint=_RETRY_HINT) from None
    return contents
