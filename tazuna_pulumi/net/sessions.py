"""Gives our size limit and proxy rules to the clouds' sign-in libraries, which use `requests`.

That package is installed only with them, so this module is imported late.
"""

from typing import Any

import requests
from requests.adapters import HTTPAdapter

from .proxies import bypasses_proxy
from .replies import limit_replies


class _Adapter(HTTPAdapter):
    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, **options)
        limit_replies(self.poolmanager)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return limit_replies(super().proxy_manager_for(proxy, **options))

    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> Any:
        if bypasses_proxy(request.url or ""):
            options["proxies"] = {}
        return super().send(request, *arguments, **options)


def new_session() -> requests.Session:
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter())
    return session
