import io

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from rundebug.core.render.terminal.layout import Line, Screen, field, table


def test_text_gives_way_between_lead_and_tail():
    line = Line("a long line of text that cannot fit", lead=(("1 ", ""),), tail=(("end", ""),))
    assert Screen([line]).plain(24) == "1 a long line of t…  end"
    assert Screen([line]).plain(44) == "1 a long line of text that cannot fit    end"


def test_text_wraps_beside_its_name_and_marks_what_is_left_out():
    text = "one two three four five six seven"
    assert Screen([field("Fix", text, 5)]).plain(20).splitlines() == [
        "Fix  one two three",
        "     four five six",
        "     seven",
    ]
    assert Screen([field("Fix", text, 5, height=2)]).plain(20).endswith("six …")


@given(st.text("ab 漢🙂\t\n"), st.integers(20, 60), st.sampled_from([1, 2, None]))
def test_no_row_is_wider_than_the_terminal(text, width, height):
    line = Line(text * 9, lead=(("> ", ""),), tail=(("x", ""),), height=height)
    assert max(map(cell_len, Screen([line]).plain(width).splitlines())) <= width


def test_text_is_never_read_as_markup():
    text = "[bold red]x[/] [link=http://example.com]y[/link] [/nothing] :smile:"
    console = Console(file=io.StringIO(), force_terminal=True, width=100)
    console.print(Screen([Line(text)]))
    assert console.file.getvalue() == text + "\n"


def test_a_table_leaves_out_an_empty_column():
    lines = table(("By tool", "calls", "cost"), [("grep", "12", ""), ("edit", "3", "")])
    assert Screen(lines).plain(24).split() == ["By", "tool", "calls", "grep", "12", "edit", "3"]
