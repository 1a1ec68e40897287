import pytest

from rundebug.core.store.notes import FileNotes

PATH, NOTE = "/home/kim/sessions/a\udcff.jsonl", '{"folder": "/srv/billing"}'


def stored():
    notes = FileNotes({})
    notes[PATH] = NOTE
    return dict(notes.changes())


def test_a_note_is_read_only_with_its_path():
    held = stored()
    assert FileNotes(held)[PATH] == NOTE
    assert not any(word in b"".join([*held, *held.values()]) for word in (b"kim", b"billing"))
    with pytest.raises(KeyError):
        FileNotes(held)[PATH + "x"]


def test_a_damaged_note_counts_as_none():
    with pytest.raises(KeyError):
        FileNotes({key: note[:-1] for key, note in stored().items()})[PATH]


def test_an_equal_note_is_no_change():
    notes = FileNotes(stored())
    notes[PATH] = NOTE
    assert list(notes.changes()) == []
