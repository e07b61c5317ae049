"""Definitions files: both YAML forms, and the XML with its inheritance and dialects."""

import contextlib
import random

import pytest

from arrowprof.analysis.metrics import definitions
from arrowprof.analysis.metrics.definitions import Library, installed_files
from arrowprof.analysis.metrics.definitions.model import DefinitionsError
from tests.support import DATA

MAPPING_FORM = """
Hits:
  architectures:
    gfx942/gfx90a: {expression: "reduce(TCC_HIT,sum)"}
TCC_HIT:
  architectures:
    gfx942: {block: TCC, event: 17}
"""
LIST_FORM = """
rocprofiler-sdk:
  counters:
    - name: M
      definitions:
      - architectures: [gfx942]
        expression: A
"""
XML = """#include "base.xml"
<gfx90a base="gfx9_expr">
  # A comment with <tags>.
  <metric name="B" expr=sum(T,2)/4 descr="Has # and a \\" in it"></metric>
</gfx90a>
<global><metric
  name="C"
  expr="A-B-1"
></metric></global>
"""
BASE = '<gfx9_expr><metric name="A" expr=1></metric><metric name="B" expr=2/></gfx9_expr>'


@pytest.fixture
def load(tmp_path):
    (tmp_path / "base.xml").write_text(BASE)

    def library(*texts, dialect=None):
        files = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        return Library(files, dialect)

    return library


def expressions(library, arch):
    return {name: metric.expression for name, metric in library.of(arch).items()}


def test_lookup_is_by_the_exact_architecture(load):
    library = load(MAPPING_FORM)
    assert expressions(library, "gfx942") == {"Hits": "reduce(TCC_HIT,sum)", "TCC_HIT": None}
    assert expressions(library, "gfx90a") == {"Hits": "reduce(TCC_HIT,sum)"}
    assert expressions(library, "gfx9") == {}


def test_the_first_file_wins_and_says_so(load, caplog):
    library = load(MAPPING_FORM, MAPPING_FORM.replace("sum", "max"))
    assert expressions(library, "gfx90a") == {"Hits": "reduce(TCC_HIT,sum)"}
    assert "an earlier file overrides 1 definition" in caplog.text


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_an_xml_comment_ends_with_its_line(load, line_end):
    text = "# Ours.\n" + XML.replace("<global>", "# For all.\n<global>")
    library = load(text.replace("\n", line_end))
    assert expressions(library, "gfx90a") == {"A": "1", "B": "sum(T,2)/4", "C": "A-B-1"}


def test_xml_includes_inherits_and_adds_global(load):
    library = load(XML)
    assert library.archs == {"gfx90a"}
    assert expressions(library, "gfx90a") == {"A": "1", "B": "sum(T,2)/4", "C": "A-B-1"}
    assert library.of("gfx90a")["B"].description == 'Has # and a " in it'


@pytest.mark.parametrize(
    ("expression", "given", "dialect", "is_doubted"),
    [
        ("reduce(A,sum)-B-C", None, "sdk", False),
        ("A[0]-B-C", None, "legacy", False),
        ("A-B", None, "sdk", False),
        ("A-B-C", None, "sdk", True),
        ("A-B-C", "legacy", "legacy", False),
    ],
)
def test_the_dialect_of_xml(load, caplog, expression, given, dialect, is_doubted):
    library = load(f'<gfx9><metric name="M" expr={expression}></metric></gfx9>', dialect=given)
    assert library.of("gfx9")["M"].dialect == dialect
    assert ("does not show its dialect" in caplog.text) == is_doubted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it defines nothing"),
        ("A: [1", "it is not YAML"),
        ("A: &a 1\nB: &a 2", "line 2: it is not YAML: found duplicate anchor"),
        ("A:\n  expression: B", "line 2: expected the key 'architectures'"),
        (MAPPING_FORM.replace("expression", "expr"), "line 2: Hits has neither"),
        (MAPPING_FORM.replace('"', ""), r"line 4: sum\) has no value. Quote"),
        (LIST_FORM * 2, "line 9: the key 'rocprofiler-sdk' comes again"),
        (LIST_FORM + "        expression: B", "line 8: the key 'expression' comes again"),
        ("- " * 100_000, "more than 50 levels"),
        ('\n<gfx9 base="gfx8"></gfx9>', "line 2: the base gfx8 is not defined"),
        ("<gfx9>", "<gfx9> is never closed"),
        ('#include "0.txt"', "a cycle"),
        ('#include "gone.xml"', "gone.xml: No such file"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_files(load, text, cause):
    with pytest.raises(DefinitionsError, match=cause):
        load(text)


@pytest.mark.parametrize("text", [XML, (DATA / "rocprof" / "definitions.yaml").read_text()])
def test_damage_gives_definitions_or_an_error(load, text):
    chance, loaded = random.Random(5), 0
    for _ in range(200):
        at = chance.randrange(len(text))
        with contextlib.suppress(DefinitionsError):
            loaded += bool(load(text[:at] + chance.choice('\0\n "<>/:&*[#') + text[at + 1 :]).archs)
    assert 0 < loaded < 200


def test_the_newest_files_of_an_installation_are_found(tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert installed_files() == []
    for name in ("lib/rocprofiler/metrics.xml", "share/rocprofiler-sdk/counter_defs.yaml"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
        assert installed_files() == [tmp_path / name]


def test_an_installation_is_found_without_being_named(tmp_path, monkeypatch):
    monkeypatch.delenv("ROCM_PATH")
    monkeypatch.setenv("PATH", str(tmp_path / "module/bin"))
    monkeypatch.setattr(definitions, "USUAL_ROCM", tmp_path / "rocm")
    (tmp_path / "module/bin").mkdir(parents=True)
    (tmp_path / "module/bin/rocprofv3").touch(0o755)
    for root in ("rocm-6.9.0", "rocm-6.10.1", "rocm", "module"):
        file = tmp_path / root / "share/rocprofiler-sdk/counter_defs.yaml"
        file.parent.mkdir(parents=True)
        file.touch()
        assert installed_files() == [file]
