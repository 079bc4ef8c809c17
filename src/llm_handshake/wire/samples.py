"""A tiny sound, image and PDF file, and the multipart form that carries them."""

from __future__ import annotations

import base64
import struct
import zlib
from typing import NamedTuple

from ..report.model import Json

BOUNDARY = "llm-handshake-5f0c2a71d9"  # fixed, so that the plan shows exactly what is sent


class File(NamedTuple):
    name: str
    media_type: str
    data: bytes

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{self.encoded}"


def silence(seconds: float, rate: int = 8000) -> File:
    """16-bit mono PCM."""
    sound = bytes(2 * int(seconds * rate))
    # The chunk's size, PCM, channels, samples a second, bytes a second, bytes and bits a sample.
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    body = b"WAVEfmt " + layout + b"data" + struct.pack("<I", len(sound)) + sound
    return File("silence.wav", "audio/wav", b"RIFF" + struct.pack("<I", len(body)) + body)


def square(side: int, rgba: tuple[int, int, int, int]) -> File:
    """A PNG of one colour."""
    rows = (b"\0" + bytes(rgba) * side) * side
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return File("square.png", "image/png", b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def note(text: str) -> File:
    """A PDF file with one line of text on one small page."""
    drawing = f"BT /F1 14 Tf 20 45 Td ({text}) Tj ET"
    objects = (
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 100] /Contents 4 0 R "
        "/Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    )
    size = len(objects) + 1  # the table of offsets begins with an unused entry
    body = "%PDF-1.4\n"
    table = f"xref\n0 {size}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return File("note.pdf", "application/pdf", (body + table + trailer).encode())


GREEN_SQUARE = square(64, (0, 160, 0, 255))  # some vision models refuse anything under 28 pixels
GREEN_NOTE = note("The colour is green.")


def form(fields: Json) -> bytes:
    body = b""
    for name, value in fields.items():
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"'
        if isinstance(value, File):
            head += f'; filename="{value.name}"\r\nContent-Type: {value.media_type}'
            data = value.data
        else:
            data = str(value).encode()
        body += f"{head}\r\n\r\n".encode() + data + b"\r\n"
    return body + f"--{BOUNDARY}--\r\n".encode()
