"""Prints the text files of a wheel or an npm tarball as a JSON object. It writes nothing, and follows no link."""

import gzip
import io
import json
import sys
import tarfile
import zipfile

MAX_FILES = 5000
MAX_BYTES = 50_000_000


def check_size(files, size):
    if files > MAX_FILES or size > MAX_BYTES:
        sys.exit("the package unpacks to over 5,000 files or 50 MB; choose a smaller one")


def read_wheel(path):
    wheel = zipfile.ZipFile(path)
    members = [member for member in wheel.infolist() if not member.is_dir()]
    check_size(len(members), sum(member.file_size for member in members))
    for member in members:
        if ".dist-info/" not in member.filename:
            yield member.filename, wheel.open(member).read(member.file_size)


def read_tarball(path):
    with gzip.open(path) as packed:
        unpacked = packed.read(MAX_BYTES + 1)
    check_size(0, len(unpacked))
    with tarfile.open(fileobj=io.BytesIO(unpacked), mode="r:") as tarball:
        members = [member for member in tarball if member.isfile()]
        check_size(len(members), sum(member.size for member in members))
        for member in members:
            # npm puts everything in one folder.
            yield member.name.partition("/")[2], tarball.extractfile(member).read()


read = read_wheel if zipfile.is_zipfile(sys.argv[1]) else read_tarball
texts = {}
for name, content in read(sys.argv[1]):
    text = content.decode(errors="ignore")
    if text.encode() == content and "\0" not in text:
        texts[name] = text
json.dump(texts, sys.stdout)
