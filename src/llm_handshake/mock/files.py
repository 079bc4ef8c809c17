"""Uploads, and the lists of files and batches, which are always empty."""

from __future__ import annotations

import time

from .fields import one_of, required
from .messages import Reply, Request, new_id, refusal

_PURPOSES = ("assistants", "batch", "fine-tune", "vision", "user_data", "evals")


def empty_list(request: Request) -> Reply:
    return Reply({"object": "list", "data": [], "first_id": "", "last_id": "", "has_more": False})


def upload(request: Request) -> Reply:
    body = request.body
    now = int(time.time())
    required(body, "mime_type", str)
    created = {
        "id": new_id("upload_"),
        "object": "upload",
        "bytes": required(body, "bytes", int),
        "filename": required(body, "filename", str),
        "purpose": one_of(body, "purpose", _PURPOSES),
        "status": "pending",
        "created_at": now,
        "expires_at": now + 3600,
    }
    request.state.setdefault("uploads", {})[created["id"]] = created
    return Reply({**created})


def cancel_upload(request: Request, upload_id: str) -> Reply:
    pending = request.state.get("uploads", {}).pop(upload_id, None)
    if pending is None:
        raise refusal(f"No pending upload has the id '{upload_id}'.", 404)
    return Reply({**pending, "status": "cancelled"})
