"""Who listens on a port of this machine, as the kernel's tables tell. Nothing is contacted."""

import os
import shutil
import struct
import subprocess
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from ace_hitl.system import processes

_LISTENING = "0A"
_Address = IPv4Address | IPv6Address
_LOCALHOST = (ip_address("127.0.0.1"), ip_address("::1"))


class Port:
    def __init__(self, addresses: tuple[_Address, ...], number: int):
        self._addresses, self.number = addresses, number

    @classmethod
    def of(cls, url: str) -> "Port | None":
        """None unless the URL names this machine's loopback."""
        parts = urlsplit(url)
        host, number = str(parts.hostname), parts.port or (443 if parts.scheme == "https" else 80)
        if f".{host}".endswith(".localhost"):
            return cls(_LOCALHOST, number)
        with suppress(ValueError):
            if (address := ip_address(host)).is_loopback or address.is_unspecified:
                return cls(_LOCALHOST if address.is_unspecified else (address,), number)
        return None

    def sockets(self) -> frozenset[str]:
        """Their inodes; or, where only lsof can tell, the ids of the processes that hold them."""
        if not processes.HAS_PROC:
            return self._from_lsof()
        rows: list[list[str]] = []
        for name in ("tcp", "tcp6"):
            with suppress(FileNotFoundError), open(f"/proc/net/{name}") as table:
                rows += (line.split() for line in table if f":{self.number:04X} " in line)
        return frozenset(row[9] for row in rows if row[3] == _LISTENING and self._serves(row[1]))

    def _serves(self, local: str) -> bool:
        digits = local.partition(":")[0]
        words = (int(digits[at : at + 8], 16) for at in range(0, len(digits), 8))
        address = ip_address(b"".join(struct.pack("=I", word) for word in words))
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_unspecified or address in self._addresses

    def _from_lsof(self) -> frozenset[str]:
        lsof = shutil.which("lsof", path="/usr/sbin:/usr/bin")
        if not lsof:
            return frozenset()
        argv = [lsof, "-t", "-nP", f"-iTCP:{self.number}", "-sTCP:LISTEN"]
        done = subprocess.run(argv, capture_output=True, text=True, start_new_session=True)
        return frozenset(done.stdout.split())


def holders(sockets: frozenset[str], among: list[processes.Process]) -> list[processes.Process]:
    return [process for process in among if sockets & held_by(process)]


def held_by(process: processes.Process) -> set[str]:
    if not processes.HAS_PROC:
        return {str(process.pid)}
    folder, links = f"/proc/{process.pid}/fd", set()
    with suppress(OSError):
        for name in os.listdir(folder):
            with suppress(OSError):
                links.add(os.readlink(f"{folder}/{name}"))
    return {link[8:-1] for link in links if link.startswith("socket:[")}
