"""How sources are reached."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._arguments import PathLike, Size, anchored, is_url, path_of, paths_of, size_of
from ._errors import ArgumentError


@dataclass(frozen=True, kw_only=True)
class Http:
    """How sources are reached, and what they may name.

    Attributes:
        headers: Sent to the server of the call's own sources and to no other, even by a redirect.
        header_servers: URLs of the servers that get the headers instead, as sources on several need.
        allowed_hosts: Hosts on which an asset may name any file.
        timeout: Seconds without a byte, after which a request is tried again.
        ca_file: The certificate authorities to trust in place of the system's, as PEM.
        cache: A folder that keeps what is downloaded. Processes may share it.
        cache_size: The most that it holds.
        allowed_folders: Folders in which an asset may name files, besides its own.
        retry_for: Seconds for which a request is tried again after a fault that may pass.
    """

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    header_servers: Sequence[str] = field(default=(), repr=False)
    allowed_hosts: Sequence[str] = ()
    timeout: float = 30
    ca_file: PathLike | None = None
    cache: PathLike | None = None
    cache_size: Size = "4G"
    allowed_folders: Sequence[PathLike] = ()
    retry_for: float = 30


def header_servers_of(http: Http, sources: Iterable[bytes]) -> Sequence[str]:
    """A header that is meant for one server must not reach another."""
    if http.header_servers or not http.headers:
        return http.header_servers
    origins = sorted({_native.origin_of(source) for source in sources if is_url(source)})
    if len(origins) > 1:
        raise ArgumentError(
            f"the sources are on several servers ({', '.join(origins)}); "
            "name the one that the headers are for in header_servers"
        )
    return origins


def access_of(http: Http | None, sources: Iterable[bytes]) -> dict[str, Any]:
    if http is None:
        return {}
    return {
        "headers": [f"{name}: {value}" for name, value in http.headers.items()],
        "header_servers": header_servers_of(http, sources),
        "allowed_hosts": http.allowed_hosts,
        "allowed_folders": [anchored(folder) for folder in paths_of(http.allowed_folders)],
        "retry_for": math.ceil(http.retry_for),
        "timeout": math.ceil(http.timeout),
        "ca_file": None if http.ca_file is None else anchored(path_of(http.ca_file)),
        "cache": None if http.cache is None else anchored(path_of(http.cache)),
        "cache_size": size_of("cache_size", http.cache_size),
    }
