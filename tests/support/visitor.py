"""Somebody who uses the pages without a browser."""

import re

import httpx


class Visitor(httpx.Client):
    def __init__(self, origin, token=None):
        # Loading the system's certificates for each would be most of a test's time.
        super().__init__(base_url=origin, timeout=120, verify=False)
        if token:
            assert self.submit("/sign-in", token=token).status_code == 303

    def __enter__(self):
        """httpx would refuse, since signing in has opened the client."""
        return self

    def csrf(self):
        return re.search(r'name="csrf" value="(\w+)"', self.get("/sign-in").text)[1]

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf(), "reason": "a test", **fields})
