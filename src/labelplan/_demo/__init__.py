"""The built-in pilot: synthetic support messages, with simulated annotators and gold."""

import shlex
from pathlib import Path

DEMO_PILOT: Path = Path(__file__).with_name("support_messages.csv")


def try_the_page(folder: str) -> str:
    """One line for a shell, which makes a small project of the messages and opens its page."""
    return (
        f"labelplan start {folder} --items {shlex.quote(str(DEMO_PILOT))} --budget 6 --assign me "
        "--label-price 0.1 --classes account,billing,delivery,product,returns,website "
        f"--features tfidf --exclude llm && labelplan label {folder}"
    )
