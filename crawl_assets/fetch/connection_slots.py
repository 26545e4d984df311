"""Sharing out the connections that the limit on open files allows."""

import asyncio
from collections import OrderedDict


class ConnectionSlots:
    """A semaphore whose freed place goes first to the host that freed it.

    That host has a connection open, where any other would pay for a new handshake.
    """

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: OrderedDict[str, asyncio.Future[None]] = OrderedDict()

    def locked(self) -> bool:
        return not self._free

    async def acquire(self, host: str) -> None:
        """Only one caller at a time may wait for each host."""
        if self._free:
            self._free -= 1
            return
        place = self._waiting[host] = asyncio.get_running_loop().create_future()
        try:
            await place
        except asyncio.CancelledError:
            if not place.cancelled():
                self._pass_on(host)
            raise

    def release(self, host: str) -> None:
        if self._waiting:
            # By the loop's next turn the host has asked again, if it has no gap to wait out.
            asyncio.get_running_loop().call_soon(self._pass_on, host)
        else:
            self._free += 1

    def _pass_on(self, host: str) -> None:
        while self._waiting:
            place = self._waiting.pop(host, None) or self._waiting.popitem(last=False)[1]
            if not place.done():
                place.set_result(None)
                return
        self._free += 1
