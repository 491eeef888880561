"""The examples of docs/python.md, in order and in this process, which has the SDK loaded."""

import pytest

from tests.support.cli import write
from tests.support.pages import blocks_of


@pytest.mark.filterwarnings("error::amlio.JobWarning")
def test_the_examples_print_what_the_page_shows(capfd):
    write("images/a.jpg")
    write("images/b.jpg")
    names, printed, shown = {}, [], []
    for block in blocks_of("docs/python.md"):
        first_line = block.text.splitlines()[0]
        if block.language == "text":
            shown.append(block.text)
        elif first_line.startswith("# "):
            write(first_line.removeprefix("# "), block.text)
        else:
            exec(block.text, names)
            printed.append(capfd.readouterr().out)
    assert printed == shown != []
