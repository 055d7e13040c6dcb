"""How sources that are URLs are reached."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._arguments import PathLike, Size, anchored, is_url, path_of, size_of


@dataclass(frozen=True, kw_only=True)
class Http:
    """Options for sources that are URLs.

    Attributes:
        headers: Sent to the servers of the call's own sources and to no others, even by a redirect.
        header_servers: URLs of the servers that get the headers instead.
        allowed_hosts: Hosts that an index may name besides its own.
        timeout: Seconds without a byte, after which a request is tried again.
        ca_file: The certificate authorities to trust in place of the system's, as PEM.
        cache: A folder that keeps what is downloaded. Processes may share it.
        cache_size: The most that it holds.
    """

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    header_servers: Sequence[str] = ()
    allowed_hosts: Sequence[str] = ()
    timeout: float = 30
    ca_file: PathLike | None = None
    cache: PathLike | None = None
    cache_size: Size = "4G"


def access_of(http: Http | None, sources: Iterable[bytes]) -> dict[str, Any]:
    if http is None:
        return {}
    return {
        "headers": [f"{name}: {value}" for name, value in http.headers.items()],
        "header_servers": http.header_servers or [source for source in sources if is_url(source)],
        "allowed_hosts": http.allowed_hosts,
        "timeout": math.ceil(http.timeout),
        "ca_file": None if http.ca_file is None else anchored(path_of(http.ca_file)),
        "cache": None if http.cache is None else anchored(path_of(http.cache)),
        "cache_size": size_of("cache_size", http.cache_size),
    }
