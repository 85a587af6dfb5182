import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from builders import folder_bytes
from sst_toolkit import SstError, fetch_sst

FILES = {"train.txt": b"(2 a)\n", "dev.txt": b"(2 b)\n", "test.txt": b"(2 c)\n"}


@pytest.fixture
def publish(tmp_path):
    """Put files in an archive on a loopback server, and give its address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def serve(files):
        with zipfile.ZipFile(tmp_path / "trees.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(f"trees/{name}", content)
        return f"http://127.0.0.1:{server.server_port}/trees.zip"

    yield serve
    server.shutdown()
    server.server_close()


@pytest.fixture
def small_sst(monkeypatch):
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    monkeypatch.setattr("sst_toolkit.formats.fetch.SST_SHA256", digests)


def test_verified_files_are_kept_and_nothing_else(publish, small_sst, tmp_path):
    url = publish(FILES | {"../stray.txt": b""})
    fetch_sst(tmp_path / "out", url=url)
    assert folder_bytes(tmp_path / "out") == FILES
    assert len(fetch_sst(tmp_path / "out", url=url + ".gone")) == 3


def test_a_wrong_download_writes_nothing(publish, small_sst, tmp_path):
    url = publish(FILES | {"test.txt": b"(4 c)\n"})
    with pytest.raises(SstError, match=r"test\.txt does not match"):
        fetch_sst(tmp_path / "out", url=url)
    with pytest.raises(SstError, match="404"):
        fetch_sst(tmp_path / "out", url=url + ".gone")
    (tmp_path / "trees.zip").write_text("<html>")
    with pytest.raises(SstError, match="not SST's archive"):
        fetch_sst(tmp_path / "out", url=url)
    assert not (tmp_path / "out").exists()


def test_other_files_are_not_overwritten(publish, small_sst, tmp_path):
    (tmp_path / "train.txt").write_text("mine")
    with pytest.raises(SstError, match="left alone"):
        fetch_sst(tmp_path, url=publish(FILES))


@pytest.mark.corpus
def test_the_real_trees_match_the_checksums(publish, corpora, sst, tmp_path):
    trees = folder_bytes(corpora / "sst/trees")
    assert sst("fetch", "sst", "-o", tmp_path / "out", "--url", publish(trees)).exit_code == 0
    assert folder_bytes(tmp_path / "out") == trees
