"""Makes connections with the trust and the proxies of the Go tools whose settings they follow."""

import os
import re
import socket
import ssl
import warnings
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import certifi
import urllib3

from .failure import Cause, Failure
from .replies import LimitedConnection, limit_replies

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>.*)\]|(?P<host>[^:]*)):(?P<port>[^:]*)")


def tls_context(*, verify: bool) -> ssl.SSLContext:
    """Make a client's TLS context, which trusts no CA yet."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Go trusts each certificate that it is given, also an intermediate one.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not verify:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls


def trust(tls: ssl.SSLContext, variable: str = "") -> None:
    """Trust the file or folder that an environment variable names. Raises Failure.

    Without one, trust the system's CAs and the bundle that the requests library would use.
    """
    name = variable or next(filter(os.environ.get, _BUNDLE_VARIABLES), "")
    path = Path(os.environ[name] if name else certifi.where())
    try:
        # Go needs no hashed names in a folder, as OpenSSL does.
        for file in filter(Path.is_file, path.rglob("*")):
            with suppress(ssl.SSLError):
                tls.load_verify_locations(file)
        if not (path.is_dir() and tls.cert_store_stats()["x509"]):
            tls.load_verify_locations(path)
    except (OSError, ValueError):
        raise Failure(Cause.INVALID, f"{name} gives no certificate in PEM form") from None
    if not variable:
        tls.load_default_certs()


def pool_for(
    server: str,
    *,
    tls: ssl.SSLContext | None,
    server_name: str | None,
    proxy: str | None,
    any_proxy: bool = False,
    unix_socket: str = "",
    **options: Any,
) -> urllib3.PoolManager:
    """Make a pool that goes through `proxy`, or else the environment's. Raises urllib3's HTTPError.

    Its requests raise a Failure for a reply that is too large. `server_name` is the host name to
    expect in the certificate. With `any_proxy`, a SOCKS5 proxy works too, and an https proxy is
    verified with `tls`. `unix_socket` is a path to connect to in place of any http host.
    """
    if unix_socket:
        return _through_unix_socket(unix_socket, options)
    if tls:
        options |= {"ssl_context": tls, "cert_reqs": tls.verify_mode}
        options["server_hostname"] = server_name or None
    if tls and tls.verify_mode == ssl.CERT_NONE:
        # The user has asked for it, and would see this in every run.
        host = re.escape(urlsplit(server).hostname or "")
        warnings.filterwarnings("ignore", f"Unverified HTTPS request .* host '{host}'")
    if not (proxy := proxy or ambient_proxy(server)):
        return limit_replies(urllib3.PoolManager(**options))
    address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    if any_proxy and address.scheme in ("socks5", "socks5h"):
        return limit_replies(_through_socks(address, options))
    if any_proxy and address.scheme == "https":
        options["proxy_ssl_context"] = tls
    login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
    return limit_replies(urllib3.ProxyManager(address.url, proxy_headers=login, **options))


def _through_socks(proxy: urllib3.util.Url, options: dict[str, Any]) -> urllib3.PoolManager:
    from urllib3.contrib.socks import SOCKSProxyManager

    user, _, password = (proxy.auth or "").partition(":")
    # Go leaves it to the proxy to look up the server's name, under either scheme.
    address = f"socks5h://{proxy.netloc}"
    return SOCKSProxyManager(address, unquote(user), unquote(password), **options)


def _through_unix_socket(path: str, options: dict[str, Any]) -> urllib3.PoolManager:
    class Connection(LimitedConnection):
        def connect(self) -> None:
            self.sock = socket.socket(socket.AF_UNIX)
            self.sock.settimeout(self.timeout)
            self.sock.connect(path)

    class Pool(urllib3.HTTPConnectionPool):
        ConnectionCls = Connection

    manager = urllib3.PoolManager(**options)
    manager.pool_classes_by_scheme = {"http": Pool}
    return manager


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
