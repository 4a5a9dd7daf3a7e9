"""Builds the package for pip, by PEP 517.

It takes the place of setuptools, which pip would have to download: many login nodes reach no
package index. It also writes nothing beside the sources, which are read-only once installed.
"""

from __future__ import annotations

import base64
import hashlib
import io
import re
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent
# Python before 3.11 cannot read TOML, and these values are all plain strings.
PROJECT = dict(re.findall(r'(?m)^([\w-]+) = "(.*)"$', (ROOT / "pyproject.toml").read_text()))
STEM = f"{PROJECT['name']}-{PROJECT['version']}"
METADATA = f"""\
Metadata-Version: 2.1
Name: {PROJECT["name"]}
Version: {PROJECT["version"]}
Summary: {PROJECT["description"]}
License: Apache-2.0
Requires-Python: {PROJECT["requires-python"]}
""".encode()
WHEEL = b"Wheel-Version: 1.0\nGenerator: berth\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def package_files() -> dict[str, bytes]:
    files = sorted(path for path in (ROOT / "src/berth").iterdir() if path.is_file())
    return {f"berth/{path.name}": path.read_bytes() for path in files}


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    info = f"{STEM}.dist-info"
    files = {**package_files(), f"{info}/METADATA": METADATA, f"{info}/WHEEL": WHEEL}
    record = "".join(record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = f"{STEM}-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    files = {f"src/{name}": content for name, content in package_files().items()}
    files.update({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "backend.py")})
    files["PKG-INFO"] = METADATA

    with tarfile.open(Path(sdist_directory, f"{STEM}.tar.gz"), "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{STEM}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return f"{STEM}.tar.gz"
