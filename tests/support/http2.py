"""A site that speaks HTTP/2 frame by frame, as badly as a test likes, and HTTP/1.1 as `Site`."""

import ssl
import time

from jh2.hpack import Decoder, Encoder
from jh2.hyperframe import frame as frames

from tests.support.server import Hit, Site

HANG_UP = None  # among a script's frames


class Stream:
    """Makes the frames of one answer."""

    def __init__(self, number, encoder):
        self.number, self._encoder = number, encoder

    def head(self, status=200, *headers, end=False):
        return self.block([(":status", str(status)), *headers], end=end)

    def block(self, headers, end=False):
        flags = ["END_HEADERS", *["END_STREAM"] * end]
        data = headers if isinstance(headers, bytes) else self._encoder.encode(headers, False)
        first, *rest = [data[at : at + 16384] for at in range(0, len(data), 16384)]
        parts = [frames.HeadersFrame(self.number, first, flags=flags[bool(rest) :])]
        parts += [frames.ContinuationFrame(self.number, part) for part in rest]
        parts[-1].flags.add("END_HEADERS")
        return b"".join(part.serialize() for part in parts)

    def data(self, body, end=True):
        return frames.DataFrame(self.number, body, flags=["END_STREAM"] * end).serialize()

    def ok(self, body=b"h2"):
        return self.head(200, ("content-type", "text/html")) + self.data(body)

    def reset(self, code):
        return frames.RstStreamFrame(self.number, code).serialize()

    def go_away(self, last, code=0):
        return frames.GoAwayFrame(0, last, code).serialize()


class Http2Site(Site):
    """`scripts` maps a path to a function from a Stream to a list of frames.

    Any other path gives "h2", and over HTTP/1.1 "h1". A hit of HTTP/2 has the header ":path".
    """

    def __init__(self, authority, scripts=None, settings=None, host="127.0.0.1"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host, "a.example").configure_cert(context)
        context.set_alpn_protocols(["h2", "http/1.1"])
        super().__init__(host=host, tls=context, fallback="h1")
        self.scripts = scripts or {}
        self.greeting = frames.SettingsFrame(0, settings or {}).serialize()

    def serve(self, peer, stream, number):
        if peer.selected_alpn_protocol() != "h2":
            super().serve(peer, stream, number)
            return
        peer.sendall(self.greeting)
        stream.read(24)
        decoder, encoder, hits = Decoder(), Encoder(), {}
        while len(start := stream.read(9)) == 9:
            frame, length = frames.Frame.parse_frame_header(memoryview(start))
            frame.parse_body(memoryview(stream.read(length)))
            if isinstance(frame, frames.HeadersFrame):
                pairs = decoder.decode(frame.data, raw=True)
                fields = {name.decode(): value.decode("latin-1") for name, value in pairs}
                hit = Hit(fields[":method"], fields[":path"], fields, b"", time.time())
                hit.connection, hits[frame.stream_id] = number, hit
                self.hits.append(hit)
            elif isinstance(frame, frames.DataFrame):
                hits[frame.stream_id].body += frame.data
                for each in (0, frame.stream_id):
                    peer.sendall(frames.WindowUpdateFrame(each, length).serialize())
            if "END_STREAM" not in frame.flags:
                continue
            hit = hits[frame.stream_id]
            script = self.scripts.get(hit.path, lambda answer: [answer.ok()])
            for data in script(Stream(frame.stream_id, encoder)):
                hit.finished = time.time()
                if data is HANG_UP:
                    return
                peer.sendall(data)
