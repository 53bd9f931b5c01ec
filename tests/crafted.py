"""Files that no library writes as the tests need them."""

import io
import struct
import zlib

from PIL import Image


def bare_tiff(width, height, bits, data, order="<", **more):
    """One uncompressed strip; `more` has further tags, named as t339, or None for one to leave out."""
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: 1, 273: 8, 278: height, 279: len(data)}
    tags |= {int(name[1:]): value for name, value in more.items()}
    tags = {tag: value for tag, value in tags.items() if value is not None}
    entries = b"".join(struct.pack(order + "HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(data))
    return header + data + struct.pack(order + "H", len(tags)) + entries + bytes(4)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def saved(array, kind, **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, kind, **options)
    return file.getvalue()


def wav_header(length, bits=16, channels=1, encoding=1, riff_length=None, speakers=None):
    frame = channels * bits // 8
    fields = struct.pack("<HHIIHH", encoding if speakers is None else 0xFFFE, channels, 8000, 8000 * frame, frame, bits)
    if speakers is not None:
        fields += struct.pack("<HHII", 22, bits, speakers, encoding) + bytes.fromhex("00001000800000aa00389b71")
    chunks = b"WAVEfmt " + struct.pack("<I", len(fields)) + fields + b"data" + struct.pack("<I", length)
    whole = min(len(chunks) + length, 2**32 - 1) if riff_length is None else riff_length
    return b"RIFF" + struct.pack("<I", whole) + chunks
