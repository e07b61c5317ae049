"""One bucket on loopback that answers as AWS documents, and that can be told to misbehave."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote

BUCKET = "bucket"
PAGE_KEYS = 50
DROP, LOSE_REPLY, CUT_BODY = "drop the connection", "lose the reply", "cut the body short"
DENIED, CONFLICT = (403, "AccessDenied"), (409, "ConditionalRequestConflict")
_MISSING, _FAILED = (404, "NoSuchKey"), (412, "PreconditionFailed")


@dataclass
class Stored:
    content: bytes
    written: float = field(default_factory=time.time)

    @property
    def tag(self):
        return f'"{hashlib.md5(self.content).hexdigest()}"'


@dataclass
class Rule:
    method: str
    ending: str
    effect: str | tuple[int, str] | Callable[[], object]
    times: float


class StandIn(ThreadingHTTPServer):
    def __init__(self, host):
        super().__init__((host, 0), _Handler)
        self.mutex = threading.Lock()
        self.reset()

    def reset(self):
        self.objects: dict[str, Stored] = {}
        self.rules: list[Rule] = []
        self.ignored_headers = set()
        self.requests = []
        """Each one's method and key. A listing's are LIST and its prefix."""
        self.bytes_sent = 0

    def put(self, files):
        self.objects |= {key: Stored(content) for key, content in files.items()}

    def on(self, method, ending, effect, times=float("inf")):
        """Meet requests for such keys with a fault or an error, or call a function before them."""
        self.rules.append(rule := Rule(method, ending, effect, times))
        return rule

    def handle_error(self, request, client_address):
        """Clients hang up when they please."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    def log_message(self, *_):
        """Tests look at `requests`."""

    def serve(self):
        path, _, query = self.path.partition("?")
        key, self.query = unquote(path).removeprefix(f"/{BUCKET}")[1:], dict(parse_qsl(query))
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        method = "LIST" if "list-type" in self.query else self.command
        key = self.query.get("prefix", key)
        effect = self.effect_on(method, key)
        if callable(effect):
            effect()
        if effect == DROP:
            self.close_connection = True
            return
        with self.server.mutex:
            reply = _error(*effect) if isinstance(effect, tuple) else self.answer(method, key)
        self.close_connection = effect in (LOSE_REPLY, CUT_BODY)
        if effect != LOSE_REPLY:
            self.reply(*reply, is_cut=effect == CUT_BODY)

    do_GET = do_HEAD = do_PUT = do_DELETE = serve

    def effect_on(self, method, key):
        with self.server.mutex:
            self.server.requests.append((method, key))
            for rule in self.server.rules:
                if rule.times and rule.method == method and key.endswith(rule.ending):
                    rule.times -= 1
                    return rule.effect
        return None

    def answer(self, method, key):
        objects = self.server.objects
        if method == "LIST":
            return 200, {}, self.listing(key)
        stored, wanted = objects.get(key), self.condition("If-Match")
        if not stored and (wanted or method in ("GET", "HEAD")):
            return _error(*_MISSING)
        if stored and (self.condition("If-None-Match") or wanted not in (None, stored.tag)):
            return _error(*_FAILED)
        if method == "DELETE":
            objects.pop(key, None)
            return 204, {}, b""
        if method == "PUT":
            objects[key] = Stored(self.body)
            return 200, {"ETag": objects[key].tag}, b""
        headers = {"ETag": stored.tag, "Last-Modified": formatdate(stored.written, usegmt=True)}
        if not self.headers["Range"]:
            return 200, headers, stored.content
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        return 206, headers, stored.content[int(first) : int(last) + 1 if last else None]

    def condition(self, header):
        return None if header in self.server.ignored_headers else self.headers[header]

    def listing(self, prefix):
        entries = {}
        for key, stored in sorted(self.server.objects.items()):
            if not key.startswith(prefix):
                continue
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if slash and "delimiter" in self.query:
                folder = quote(f"{prefix}{name}/")
                entries[folder] = f"<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>"
            else:
                written = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(stored.written))
                entries[key] = (
                    f"<Contents><Key>{quote(key)}</Key><Size>{len(stored.content)}</Size>"
                    f"<ETag>{stored.tag}</ETag><LastModified>{written}</LastModified></Contents>"
                )
        start = int(self.query.get("continuation-token", 0))
        end = start + PAGE_KEYS
        return (
            f"<ListBucketResult><EncodingType>url</EncodingType>"
            f"<IsTruncated>{str(end < len(entries)).lower()}</IsTruncated>"
            f"<NextContinuationToken>{end}</NextContinuationToken>"
            f"{''.join([*entries.values()][start:end])}</ListBucketResult>"
        ).encode()

    def reply(self, status, headers, body, is_cut):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.server.bytes_sent += len(body)
            self.wfile.write(body[: len(body) // 2] if is_cut else body)


def _error(status, code):
    return status, {}, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
