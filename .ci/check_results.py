"""Checks `compare --strict` against compare_results.py, and the exports against pandas.

Usage: check_results.py BINARY RESULT.sah...  with compare_results.py on PYTHONPATH.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import compare_results as oracle
import pandas

ELEMENT = re.compile(rf"<((?:best_)?(?:{'|'.join(oracle.KINDS)}))>.*?</\1>", re.DOTALL)
NAME = '=1+1,"<script>'


def altered(text: str) -> Iterator[tuple[str, str]]:
    """Copies with one field of one signal just inside or outside its tolerance, or with signals moved about."""
    yield "nothing", text
    elements = list(ELEMENT.finditer(text))
    for tag, element in {element[1]: element for element in elements}.items():
        before, after = text[: element.start()], text[element.end() :]
        absolute = {**oracle.ABSOLUTE, "detection_freq": 0.01, "fft_len": 0.0}
        for field in (*absolute, *oracle.ONE_PERCENT[tag.removeprefix("best_")]):
            found = re.search(rf"<{field}>([^<]*)<", element[0])
            assert found, f"{tag} has no {field}"
            value = float(found[1])
            for share in (0.999, 1.001):
                new = 2 * value if field == "fft_len" else value - share * absolute.get(field, 0.01 * value)
                yield f"{tag} {field} {share}", before + element[0].replace(found[0], f"<{field}>{new!r}<") + after
        yield f"{tag} dropped", before + after
        yield f"{tag} doubled", before + 2 * element[0] + after
    first, second = elements[:2]
    yield "order", text[: first.start()] + second[0] + first[0] + text[second.end() :]


def check_compare(binary: str, result: Path, folder: Path) -> list[bool]:
    expected, copy, verdicts = oracle.signals(str(result)), folder / "copy.sah", []
    for change, text in altered(result.read_text("latin1")):
        copy.write_text(text, "latin1")
        same, _ = oracle.compare(expected, oracle.signals(str(copy)))
        run = subprocess.run([binary, "compare", "--strict", result, copy], capture_output=True, check=False)
        # An overflowed result has no closing tag, so one that lacks a signal is a file cut short.
        cut_short = change.endswith("dropped") and "</result>" not in text
        assert run.returncode == (0 if same else 3 if cut_short else 1), f"{result}, {change}: {run}"
        verdicts.append(same)
    return verdicts


def check_exports(binary: str, result: Path, folder: Path) -> None:
    expected = [signal for signal in oracle.signals(str(result)) if signal["fft_len"]]
    named = f"<name>{NAME.replace('<', '&lt;')}</name>"
    (folder / "named.sah").write_text(re.sub("<name>.*?</name>", named, result.read_text("latin1"), count=1), "latin1")
    for name in ("out.csv", "out.json"):
        subprocess.run([binary, "export", "named.sah", "-o", name], cwd=folder, capture_output=True, check=True)
    from_json = pandas.DataFrame(pandas.read_json(folder / "out.json")["signals"].to_list())
    for frame, name in ((pandas.read_csv(folder / "out.csv"), "'" + NAME), (from_json, NAME)):
        tags = [("best_" if best else "") + kind for best, kind in zip(frame["best"], frame["kind"], strict=True)]
        assert frame["best"].dtype == bool and tags == [signal["kind"] for signal in expected], result
        assert (frame["frequency_hz"] - [signal["detection_freq"] for signal in expected]).abs().max() < 1e-4, result
        dates = pandas.DatetimeIndex(frame["utc"]).to_julian_date()
        assert max(abs(date - signal["time"]) for date, signal in zip(dates, expected, strict=True)) < 0.02 / 86400, (
            result
        )
        assert set(frame["work_unit"]) == {name}, result


def main() -> None:
    binary, results = str(Path(sys.argv[1]).resolve()), [Path(name) for name in sys.argv[2:]]
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        for result in results:
            verdicts += check_compare(binary, result, Path(folder))
            check_exports(binary, result, Path(folder))
    assert any(verdicts) and not all(verdicts)
    print(f"{len(results)} results: {len(verdicts)} verdicts agree ({sum(verdicts)} matches); pandas reads the exports")


if __name__ == "__main__":
    main()
