"""The benchmarks behind `scripts/bench`.

- `experiments` has a module for each benchmark, and `engines` one for each system that is measured.
- A wrong answer or a lost write fails the run. A slow time is only reported.
- Times drift, so what is compared is measured in turns, in one run.
"""


class Failure(Exception):
    """A wrong answer, a lost write, or a program that did not run."""


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise Failure(f"{what}: got {actual}, expected {expected}")
