"""Seeded bundles that iree-profile accepts, with few distinct ids so that they collide often."""

import random

from tests.formats.iree.writer import NONE, bundle, chunk, record

DEVICES = (0, 1, 2)
EXECUTABLES = (2, 1)
COMMAND_BUFFERS = (3, 1)
NAMES = (b"matmul", b"", b"softmax")
EVENTS_PER_CHUNK = 12
COMMAND_TYPES, QUEUE_TYPES, UNKNOWN_TYPE = 9, 11, 40


def random_bundle(seed):
    make = _Records(seed)
    events = [
        chunk(
            content,
            *(event() for _ in range(make.rng.randrange(EVENTS_PER_CHUNK))),
            device=make.pick(*DEVICES),
            dropped=make.pick(0, 0, 0, 5),
        )
        for content, event in (
            *[("memory-events", make.memory_event)] * 8,
            *[("dispatch-events", make.dispatch)] * 3,
            *[("host-execution-events", make.host_execution)] * 3,
            *[("queue-device-events", make.queue_device_event)] * 4,
            ("queue-events", make.queue_event),
            ("clock-correlations", make.clock),
        )
    ]
    make.rng.shuffle(events)
    return bundle(*make.metadata(), *events, status=make.rng.randrange(20))


class _Records:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.serial = 0

    def pick(self, *choices):
        return self.rng.choice(choices)

    def next_id(self):
        self.serial += 1
        return self.serial

    def few(self):
        return self.rng.randrange(3)

    def kind(self, known):
        """A type that the tool knows, or one that AMD's fork has no name for either."""
        return self.pick(*range(known + 1), UNKNOWN_TYPE)

    def span(self):
        """Now and then one that has no start, or that ends before it starts."""
        start = self.rng.randrange(1000, 9000)
        return self.pick(start, start, start, start, 0), start + self.rng.randrange(-100, 900)

    def function(self):
        return self.pick(*EXECUTABLES), self.rng.randrange(len(NAMES))

    def metadata(self):
        functions = [
            record("4xQI24xI16x", executable, ordinal, len(name), tail=name)
            for ordinal, name in enumerate(NAMES)
            for executable in EXECUTABLES
        ]
        buffers = [
            record("4xQ24xI4x", buffer_id, self.pick(*DEVICES, NONE))
            for buffer_id in COMMAND_BUFFERS
        ]
        return (
            chunk("devices", *(record("4xII16x", device, 1) for device in DEVICES)),
            chunk("queues", *(record("I16x", device) for device in DEVICES * 2)),
            chunk(
                "executables",
                *(record("4xQI20x", executable, len(NAMES)) for executable in EXECUTABLES * 2),
            ),
            chunk("executable-functions", *functions),
            chunk("command-buffers", *buffers),
            chunk("command-operations", *(self.operation() for _ in range(EVENTS_PER_CHUNK))),
        )

    def operation(self):
        return record(
            "I4xIQ2IQI60x2I8x",
            self.pick(2, 2, self.kind(COMMAND_TYPES)),
            self.few(),
            self.pick(*COMMAND_BUFFERS),
            NONE,
            NONE,
            *self.pick(self.function(), self.function(), (0, NONE)),
            NONE,
            NONE,
        )

    def clock(self):
        tick = self.next_id() * 40 - self.pick(0, 0, 0, 30)
        tick = self.pick(tick // 40, tick + 10_000)
        ns = 3 * tick + self.rng.randrange(50)
        flags = self.pick(11, 11, 11, 11, 11, 3, 9, 9, 10, 27)
        return record(
            "II12x2Q16x2q", flags, self.pick(*DEVICES), tick, ns, 2 * ns, 2 * ns + self.few()
        )

    def dispatch(self):
        executable, ordinal = self.function()
        return record(
            "4x4Q2I24x2Q",
            self.next_id(),
            self.few(),
            self.pick(0, *COMMAND_BUFFERS),
            executable,
            self.pick(NONE, 0, 1),
            ordinal,
            *self.span(),
        )

    def host_execution(self):
        executable, ordinal = self.function()
        type = self.pick(2, 2, self.kind(QUEUE_TYPES))
        # The tool fails on a dispatch whose time in tiles is negative.
        tile_ns = self.rng.randrange(0 if type == 2 else -50, 100)
        return record(
            "I8x4Q16xI4x2I24x2q2QqI4x",
            type,
            self.next_id(),
            self.few(),
            self.pick(0, *COMMAND_BUFFERS),
            executable,
            self.pick(*DEVICES),
            self.pick(NONE, 0, 1),
            ordinal,
            *self.span(),
            self.few(),
            self.few(),
            tile_ns,
            self.few(),
        )

    def queue_event(self):
        start, end = self.span()
        return record(
            "I4xIQq2Q16xI16xIQq",
            self.kind(QUEUE_TYPES),
            self.rng.randrange(5),
            self.next_id(),
            start,
            self.few(),
            self.pick(0, *COMMAND_BUFFERS),
            self.pick(*DEVICES),
            self.few(),
            self.few(),
            self.pick(end, end, 0) if start else end,
        )

    def queue_device_event(self):
        return record(
            "I8x4Q8xQI4xI4x2Q",
            self.pick(9, 9, 10, 10, self.kind(QUEUE_TYPES)),
            self.next_id(),
            self.few(),
            self.pick(0, *COMMAND_BUFFERS),
            self.few(),
            self.few(),
            self.pick(0, 0, *DEVICES),
            self.few(),
            *self.span(),
        )

    def memory_event(self):
        flags = self.pick(8, 8, 8, 0) | self.pick(0, 0, 16) | self.pick(0, 0, 0, 32)
        return record(
            "2I4xQq4Q2I8x2Q8xQ8x4Q2I",
            self.pick(4, 5, 7, 8, self.rng.randrange(14), self.rng.randrange(14)),
            flags,
            self.next_id(),
            self.span()[0],
            self.few(),
            self.few(),
            self.few(),
            self.few(),
            self.pick(0, 0, 0, 1, NONE),
            self.pick(0, 0, 0, NONE),
            self.pick(1, 1, 2),
            1 << self.few(),
            64 * self.few(),
            *(self.rng.randrange(99) for _ in range(6)),
        )
