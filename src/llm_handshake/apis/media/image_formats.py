"""One green square of 64 pixels, in each format that OpenAI's API takes."""

from __future__ import annotations

from ...dialects.chat.suite import SUITE
from ...probes.probe import Stage
from ...report.model import Json
from ...wire.ask import Ask, Message
from ...wire.samples import GREEN_SQUARE

_JPEG = (
    "data:image/jpeg;base64,"
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDABsSFBcUERsXFhceHBsgKEIrKCUlKFE6PTBCYFVlZF9VXVtqeJmBanGQc1td"
    "hbWGkJ6jq62rZ4C8ybqmx5moq6T/2wBDARweHigjKE4rK06kbl1upKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSkpKSk"
    "pKSkpKSkpKSkpKSkpKSkpKSkpKT/wAARCABAAEADASIAAhEBAxEB/8QAFQABAQAAAAAAAAAAAAAAAAAAAAT/xAAUEAEA"
    "AAAAAAAAAAAAAAAAAAAA/8QAFgEBAQEAAAAAAAAAAAAAAAAAAAQF/8QAFBEBAAAAAAAAAAAAAAAAAAAAAP/aAAwDAQAC"
    "EQMRAD8AlAQMwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB//9k="
)
_WEBP = (
    "data:image/webp;base64,"
    "UklGRkwAAABXRUJQVlA4IEAAAADwAwCdASpAAEAAPxGIv1ksKSajoggBgCIJaQDVqoAAEDdTUAcWxlPAAP7fgD/XwBT1"
    "R/61MjHySRQYYsqQAAAA"
)
_GIF = (
    "data:image/gif;base64,"
    "R0lGODdhQABAAIEAAACgAAAAAAAAAAAAACwAAAAAQABAAEAIaQABCBxIsKDBgwgTKlzIsKHDhxAjSpxIsaLFixgzatzI"
    "saPHjyBDihxJsqTJkyhTqlzJsqXLlzBjypxJs6bNmzhz6tzJs6fPn0CDCh1KtKjRo0iTKl3KtKnTp1CjSp1KtarVq1iz"
    "agUQEAA7"
)


def _image(url: str, **options: str) -> Json:
    return {"type": "image_url", "image_url": {"url": url, **options}}


_CONTENT = [
    _image(GREEN_SQUARE.uri, detail="auto"),
    _image(_JPEG, detail="low"),
    {"type": "text", "text": "What colour are the images? Answer in one word."},
    _image(_WEBP),
    _image(_GIF),
]
_ASK = Ask((Message("user", None, verbatim=({"role": "user", "content": _CONTENT},)),))

PROBE = SUITE.probe(
    # Calibration settles the sampling members for the chat model only.
    SUITE.counted_step("image-formats", _ASK, model="vision", shrink=True, repeatable=False),
    "media",
    "PNG, JPEG, WebP and GIF images in one message are accepted",
    ("media",),
    ("vision",),
    stage=Stage.LATE,
    exercises=("image-formats",),
)
