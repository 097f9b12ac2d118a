"""Reads the environment's proxy settings as Go's tools read them."""

import os
import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>.*)\]|(?P<host>[^:]*)):(?P<port>[^:]*)")


def ambient_proxy(server: str) -> str | None:
    variable = f"{urlsplit(server).scheme}_proxy"
    proxy = os.environ.get(variable.upper()) or os.environ.get(variable)
    return proxy if proxy and not bypasses_proxy(server) else None


def bypasses_proxy(url: str) -> bool:
    """Tell whether the address is on this machine, or NO_PROXY exempts it."""
    parts = urlsplit(url)
    host, port = parts.hostname or "", str(parts.port or (80 if parts.scheme == "http" else 443))
    if host == "localhost" or ((address := _ip_address(host)) and address.is_loopback):
        return True
    exempt = os.environ.get("NO_PROXY") or os.environ.get("no_proxy", "")
    return any(_exempts(entry.strip().lower(), host, port) for entry in exempt.split(","))


def _exempts(entry: str, host: str, port: str) -> bool:
    if entry == "*":
        return True
    address = _ip_address(host)
    if "/" in entry:
        with suppress(ValueError):
            return address is not None and address in ip_network(entry, strict=False)
    if split := _HOST_AND_PORT.fullmatch(entry):
        if split["port"] not in ("", port):
            return False
        entry = split["ipv6"] or split["host"] or ""
    if address or not entry:
        return address is not None and address == _ip_address(entry)
    # A domain covers its subdomains. With "." or "*." before it, it covers only those.
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")


def _ip_address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address
