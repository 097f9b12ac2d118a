"""Gives botocore the size limit and the reading of NO_PROXY that the other sources have."""

import io
from typing import Any
from urllib.request import getproxies

import urllib3
from botocore.exceptions import HTTPClientError

from ...contract.http import MAX_REPLY_BYTES, bypasses_proxy, read_within


def must_avoid_proxy(client: Any) -> bool:
    """Tell whether NO_PROXY exempts the client's server. botocore knows only some of its forms."""
    return bool(getproxies().keys() - {"no"}) and bypasses_proxy(client.meta.endpoint_url)


def limit_replies(client: Any) -> None:
    """Send the client's requests in botocore's place, which would read a reply of any size."""

    def send(request: Any, **_: object) -> Any:
        is_download, request.stream_output = request.stream_output, True
        reply = client._endpoint.http_session.send(request)
        if not is_download or reply.status_code >= 300:
            body = io.BytesIO(read_body(reply.raw, MAX_REPLY_BYTES))
            reply.raw = urllib3.HTTPResponse(body, preload_content=False)
        return reply

    client.meta.events.register_last("before-send", send)


def read_body(stream: Any, limit: int) -> bytes:
    """Read a reply's body. Raises Failure if it passes the limit."""
    try:
        return read_within(stream.read, limit, "AWS's reply")
    except urllib3.exceptions.HTTPError as failure:
        # botocore retries the request after an error of this type.
        raise HTTPClientError(error=failure) from None
