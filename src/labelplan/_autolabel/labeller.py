"""Which model is asked, where, about what, and at what price."""

import socket
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from labelplan._autolabel.reply import folded
from labelplan._autolabel.reply_formats import ReplyFormat, format_of
from labelplan._core.errors import InputError, check_range
from labelplan._core.names import MODEL_PREFIX, model_annotator
from labelplan._core.pilot import check_enough_classes
from labelplan._kinds import UNSTATED, Kind

TOKENS_PRICED = 1_000_000  # providers quote a price for this many
_ADDRESS = "--base-url http://localhost:8080/v1"
_RANGES = {
    "input_price": (0, 1e9),
    "output_price": (0, 1e9),
    "max_cost": (0, 1e15),
    "max_tokens": (1, 1e6),
    "concurrency": (1, 256),
    "retries": (0, 100),
    "timeout": (0.01, 86_400),
}


@dataclass(frozen=True, kw_only=True)
class Labeller:
    """It never holds the key, so it is safe to store and to show."""

    model: str = ""
    base_url: str = ""
    classes: tuple[str, ...] = ()
    kind: Kind = UNSTATED
    guidelines: str = ""
    input_price: float | None = None
    output_price: float | None = None
    max_cost: float | None = None
    max_tokens: int = 2000
    concurrency: int = 4
    retries: int = 5
    timeout: float = 120

    def __post_init__(self) -> None:
        if not self.served_name.strip():
            raise InputError("Name the model with --model NAME, as its server knows it.")
        check_address(self.base_url)
        check_enough_classes(self.classes, self.kind)
        _check_told_apart(self.classes)
        for name, (low, high) in _RANGES.items():
            check_range(name, getattr(self, name), low, high)
        if (self.input_price is None) != (self.output_price is None):
            raise InputError("Give both --input-price and --output-price, or neither.")
        if self.max_cost is not None and not self.is_priced:
            raise InputError(
                "--max-cost needs the model's prices for a million tokens. "
                "Add --input-price and --output-price."
            )

    @property
    def reply_format(self) -> ReplyFormat:
        return format_of(self.kind)

    @property
    def annotator(self) -> str:
        return model_annotator(self.model)

    @property
    def served_name(self) -> str:
        return self.annotator.removeprefix(MODEL_PREFIX)

    @property
    def address(self) -> str:
        """Providers' pages often give the whole path, whose end the client adds itself."""
        return self.base_url.strip().rstrip("/").removesuffix("/chat/completions")

    @property
    def is_local(self) -> bool:
        return is_local(self.address)

    @property
    def is_priced(self) -> bool:
        return self.input_price is not None

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        paid = input_tokens * (self.input_price or 0) + output_tokens * (self.output_price or 0)
        return paid / TOKENS_PRICED


def is_local(address: str) -> bool:
    """Servers print 0.0.0.0 or :: as their address, and both mean this machine."""
    host = (urlsplit(address).hostname or "").rstrip(".")
    with suppress(OSError, ValueError):  # short forms, such as 127.1
        host = socket.inet_ntoa(socket.inet_aton(host.removeprefix("::ffff:")))
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.split(".")[-1] == "localhost"


def check_address(address: str, example: str = _ADDRESS, secret: str = "LABELPLAN_API_KEY") -> None:
    """The messages leave the address out, since it may hold a secret."""
    flag = example.split()[0]
    if not address.strip():
        raise InputError(
            "There is no default address, so that your texts go only where you say. "
            f"Name the server, as in {example}."
        )
    try:
        parts = urlsplit(address.strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not address.strip().isprintable():
        raise InputError(f"{flag} is not a web address. Write it as in {example}.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            f"{flag} holds a password or a query, and addresses are shown and stored. "
            f"Leave that part out, and put any key in the environment as {secret}."
        )


def _check_told_apart(classes: tuple[str, ...]) -> None:
    counts = Counter(map(folded, classes))
    if alike := [name for name in classes if counts[folded(name)] > 1]:
        raise InputError(
            f'--classes has "{alike[0]}" and "{alike[-1]}", which an answer would not tell apart. '
            "Give each class once, under a name of its own."
        )
